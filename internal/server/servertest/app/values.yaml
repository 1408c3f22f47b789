namespace: ""
replicas: 1
cpu: 100m
# One of the sandbox's pod states, for the Deployment and for the hook. With no hookState there is no hook.
state: running
hookState: ""
# A ConfigMap for each of these names.
configs: []
size: 1
greeting: hello
# Goes into the Secret.
connection: ""
storage: ""
nodeSelector: {}
gpus: 0
# What the sandbox makes up of their use: "0" to "100", or "none".
gpuUse: ""
