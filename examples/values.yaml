replicas: 2
resources:
  cpuRequest: 6
