# For Ray's launcher on AWS: `ray up cluster.yaml`, from this checkout after `python -m build --wheel`.
# docs/operating.md says what to fill in. Machines that this starts cost money until `ray down cluster.yaml`.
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
    # The driver and the serial actors run here and ask for no CPU. Two are offered to encoders, which take them
    # only while the cluster has no GPU.
    resources: {CPU: 2}
    node_config:
      InstanceType: m6i.2xlarge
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
      InstanceMarketOptions: {MarketType: spot} # a lost worker costs only the batches that it held
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token # `ray get-auth-token --generate` makes it, and every node needs it
  ~/streamer/dist: ./dist
  ~/streamer/deploy: ./deploy

# Every node gets the same Python and the same wheel, in place of the launcher's nightly Ray.
setup_commands:
  - test -x ~/venv/bin/python || (python3 -m pip install --user uv && python3 -m uv venv --seed --python 3.11 ~/venv)
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
  - ~/venv/bin/pip install "$(ls -t ~/streamer/dist/entity_streamer-*.whl | head -n 1)[kafka]"

head_setup_commands:
  - ~/venv/bin/pip install boto3
  - sudo bash ~/streamer/deploy/mount-disk.sh /data "$USER"

# The two FAISS packages install one module, so the first has to go before the second comes.
worker_setup_commands:
  - ~/venv/bin/pip uninstall --yes faiss-cpu
  - ~/venv/bin/pip install --force-reinstall --no-deps faiss-gpu && ~/venv/bin/pip install faiss-gpu
  - ~/venv/bin/python -c "import faiss, torch; assert faiss.get_num_gpus() and torch.cuda.is_available()"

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
