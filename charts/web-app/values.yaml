replicas: 2

strategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 25%
    maxUnavailable: 25%

# The main container.
image:
  repository: nginxinc/nginx-unprivileged
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
command: []
args: []
# Variables by name, such as LOG_LEVEL: debug.
env: {}
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    cpu: 500m
    memory: 256Mi
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
port: 8080
healthPath: /

# Each needs a name. It inherits image, env, resources and securityContext from
# the main container, and overrides them key by key.
extraContainers: []

service:
  type: ClusterIP
  port: 80

ingress:
  # Setting a host creates the Ingress.
  host: ""
  className: ""
  tlsSecret: ""

imagePullSecrets: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
