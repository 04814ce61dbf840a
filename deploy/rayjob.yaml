# A followed ingestion on Kubernetes, for KubeRay 1.6 or later. docs/cluster.md says what to fill in.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: streamer-data # the workspace and the cache, which outlive the job
spec:
  accessModes: [ReadWriteOnce] # of a block device: SQLite's WAL does not work on a network file system
  resources:
    requests: {storage: 500Gi}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: streamer
spec:
  entrypoint: >-
    streamer ingest /data/incoming --follow --workspace /data/ws --kb /data/kb.jsonl
    --port 8000 --host 0.0.0.0 --allow-host streamer
  backoffLimit: 1000 # after a failure, a new cluster runs the same command, which resumes
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      # The driver and the NEW-KB actor run here and ask for no CPU. Two are offered to encoders, for a thin stream.
      rayStartParams: {num-cpus: "2"}
      template:
        metadata:
          labels: {app: streamer-head}
          annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
        spec:
          restartPolicy: Never # the RayJob restarts the cluster as a whole
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: head
              image: &image registry.example/streamer:0.1.0
              env:
                - {name: XDG_CACHE_HOME, value: /data/cache}
                - name: STREAMER_TOKEN
                  valueFrom:
                    secretKeyRef: {name: streamer, key: token}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: streamer, containerPort: 8000}
              resources:
                requests: {cpu: "6", memory: 24Gi}
                limits: {cpu: "6", memory: 24Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: streamer-data}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            securityContext: *user
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                resources:
                  requests: {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: Service
metadata:
  name: streamer # the API and the pages, under a name that stays when the cluster is replaced
spec:
  selector: {app: streamer-head}
  ports:
    - {name: http, port: 8000, targetPort: streamer}
