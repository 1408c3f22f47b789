# These take effect when the volume is first used.
database: app
username: app
# A Secret with the key "password". Without one, the chart makes a password and keeps it.
existingSecret: ""

# Run after every install and upgrade, so it must be safe to repeat.
setupSQL: CREATE EXTENSION IF NOT EXISTS pg_trgm;

storage:
  size: 8Gi
  # Empty means the cluster's default class.
  className: ""

resources:
  requests:
    cpu: 250m
    memory: 512Mi
  limits:
    cpu: 1
    memory: 1Gi

image:
  repository: postgres
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

podAnnotations: {}
# Annotations of the pod that runs setupSQL.
setupPodAnnotations: {}
nodeSelector: {}
tolerations: []
