# The namespace of the objects; empty means the release's. Berth sets it.
namespace: ""

replicas: 1

# By default an upgrade keeps serving, and needs room for one more pod.
# With maxSurge: 0 and maxUnavailable: 1 the old pod stops first.
strategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 25%
    maxUnavailable: 25%

model:
  huggingfaceName: Qwen/Qwen2.5-0.5B-Instruct
  # The name that clients ask for; empty means huggingfaceName.
  servedName: ""
  # The longest context in tokens; 0 leaves it to the model.
  maxLength: 0
  # A Secret that holds a Hugging Face token, for gated models.
  tokenSecret:
    name: ""
    key: token

resources:
  cpuRequest: 8
  memoryLimit: 16Gi
  gpuLimit: 1
  # MiB on each card, where HAMi shares GPUs. Set 0 on other clusters.
  gpuMem: 20000

# Shared memory for PyTorch. What is used counts against memoryLimit.
shmSize: 8Gi

image:
  repository: vllm/vllm-openai
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More arguments for vLLM, such as ["--dtype", "half"].
extraArgs: []
env: []

# How long the model may take to download and load before the server is restarted.
startupMinutes: 30

service:
  type: ClusterIP
  port: 8000

podAnnotations: {}
nodeSelector: {}
tolerations: []
