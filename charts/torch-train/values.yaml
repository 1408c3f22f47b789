# The namespace of the objects; empty means the release's. Berth sets it.
namespace: ""

# A LocalQueue of Kueue's in that namespace, and a WorkloadPriorityClass.
queue: default
priorityClass: ""

# A Job cannot change. Raise this to replace it with a new one, with the other values as they are then.
run: 1

# The pods that train together.
nodes: 2

# For each pod.
resources:
  cpuRequest: 4
  memoryLimit: 16Gi
  # Each GPU gets one process. With 0, one process trains on the CPUs.
  gpuLimit: 1

# Shared memory for data loaders and NCCL. What is used counts against memoryLimit.
shmSize: 4Gi

image:
  repository: pytorch/pytorch
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The path of the script in the image or under /data. Empty means the chart's example.
script: ""
args: []
env: []

# A PersistentVolumeClaim for /data. On several nodes it must be ReadWriteMany.
dataClaim: ""

# How often all the pods may fail and start again.
retries: 2
# The time after which the Job is ended, not counting that in the queue; 0 means no limit.
maxHours: 0

podAnnotations: {}
nodeSelector: {}
tolerations: []
