# For Ray's launcher on AWS: `ray up cluster.yaml`, from this checkout after `python -m build --wheel`.
# docs/cluster.md says what to fill in. Machines that this starts cost money until `ray down cluster.yaml`.
cluster_name: streamer
max_workers: 8
upscaling_speed: 1.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a # a volume can only be attached within its zone
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # The driver and the NEW-KB actor run here and ask for no CPU. Two are offered to encoders, for a thin stream.
    resources: {CPU: 2}
    node_config:
      InstanceType: m6i.2xlarge
      # The Deep Learning Base OSS Nvidia Driver GPU AMI (Ubuntu 24.04). Its id depends on the region, so the docs have
      # a command that fills it in. The launcher's own default is Ubuntu 18.04, on which the packages do not install.
      ImageId: &image ami-FILL-IN
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}
        - DeviceName: /dev/sdf # the workspace's disk, which outlives the machine
          Ebs: {VolumeSize: 500, VolumeType: gp3, Encrypted: true, DeleteOnTermination: false}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot} # a lost worker costs only the batches that it held
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token # `ray get-auth-token --generate` makes it, and every node needs it
  ~/streamer/dist: ./dist
  ~/streamer/deploy: ./deploy

# Every node gets the same Python, packages and wheel whenever it starts, in place of the launcher's nightly Ray.
setup_commands:
  - test -x ~/uv/bin/uv || python3 -m pip install --target ~/uv uv==0.13.15
  - ~/uv/bin/uv venv --allow-existing --python 3.11.18 ~/venv
  - ~/uv/bin/uv pip sync --python ~/venv ~/streamer/deploy/requirements.txt
  - ~/uv/bin/uv pip install --python ~/venv --no-deps --reinstall "$(ls -t ~/streamer/dist/*.whl | head -n 1)"
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc

head_setup_commands:
  - sudo bash ~/streamer/deploy/mount-disk.sh /data "$USER"

worker_setup_commands: []

# Whoever reaches the dashboard can run code, so it listens on loopback: `ray dashboard cluster.yaml` tunnels to it.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; XDG_CACHE_HOME=/data/cache RAY_JOB_STOP_WAIT_TIME_S=30
    ray start --head --port=6379 --object-manager-port=8076
    --autoscaling-config=~/ray_bootstrap_config.yaml --dashboard-host=127.0.0.1 --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
