# No image is published: build one from the Dockerfile, and name it here.
image:
  repository: berth
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret whose keys become the server's variables, such as BERTH_ADMIN_PASSWORD.
existingSecret: ""
# More variables by name, such as BERTH_LOG_LEVEL: debug.
env: {}

# With true, existingSecret must hold BERTH_DATABASE_URL and BERTH_ENCRYPTION_KEY,
# and there is no volume.
postgres: false
# More than one needs postgres.
replicas: 1

# The volume for SQLite and the encryption key.
storage:
  size: 10Gi
  # Empty means the cluster's default class.
  className: ""

# Lets Berth manage the cluster that it runs in. These rights are as good as cluster-admin.
manageThisCluster: false

# A Secret of type kubernetes.io/tls, with which the pods serve HTTPS themselves.
tlsSecret: ""

service:
  type: ClusterIP
  port: 8080

ingress:
  # Setting a host creates the Ingress.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# Each render and each operation is a process in the same container. Berth keeps them all within the memory limit.
resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 4Gi

podAnnotations: {}
nodeSelector: {}
tolerations: []
