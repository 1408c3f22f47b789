# The namespace of the objects; empty means the release's. Berth sets it.
namespace: ""

# Copies of the model.
replicas: 1

# The pods that hold one copy. Its layers are split among them.
nodes: 2

# By default an upgrade stops a copy before it starts the new one. With maxSurge: 1
# and maxUnavailable: 0 it keeps serving, and needs room for one more copy.
rollingUpdate:
  maxSurge: 0
  maxUnavailable: 1

model:
  huggingfaceName: Qwen/Qwen2.5-14B-Instruct
  # The name that clients ask for; empty means huggingfaceName.
  servedName: ""
  # The longest context in tokens; 0 leaves it to the model.
  maxLength: 0
  # A Secret that holds a Hugging Face token, for gated models.
  tokenSecret:
    name: ""
    key: token

# For each pod.
resources:
  cpuRequest: 4
  memoryLimit: 32Gi
  # Each layer is split among these, so the number must divide the model's attention heads.
  gpuLimit: 2

# Shared memory for PyTorch and NCCL. What is used counts against memoryLimit.
shmSize: 8Gi

# A label of nodes, such as that of a rack. Each copy then has the nodes with one value of it to itself.
topologyKey: ""

# A LocalQueue of Kueue's, which admits each copy whole.
queue: ""

image:
  repository: vllm/vllm-openai
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More arguments for vLLM, such as ["--dtype", "half"].
extraArgs: []
env: []

# How long the model may take to download and load before its pods are restarted.
startupMinutes: 60

service:
  type: ClusterIP
  port: 8000

podAnnotations: {}
nodeSelector: {}
tolerations: []
