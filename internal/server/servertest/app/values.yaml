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
