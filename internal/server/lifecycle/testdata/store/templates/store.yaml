{{- define "container" -}}
name: main
image: example.com/app:1
resources: {requests: {cpu: 10m, memory: 16Mi}}
{{- end }}
{{- define "claim" -}}
{accessModes: [ReadWriteOnce], {{ with .Values.storageClass }}storageClassName: {{ . }}, {{ end }}resources: {requests: {storage: 1Gi}}}
{{- end }}
{{- $name := .Release.Name }}
{{- $mounted := .Values.claim | empty | ternary .Values.existingClaim (printf "%s-%s" $name .Values.claim) }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata:
      labels: {app: {{ $name }}}
      annotations: {sandbox.berth.sh/state: {{ .Values.state }}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - {{- include "container" . | nindent 10 }}
{{- with $mounted }}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: {{ . }}}}]
{{- end }}
{{- if .Values.claim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ $mounted }}}
spec: {{ include "claim" $ }}
{{- end }}
{{- with .Values.set }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ $name }}-{{ . }}}
spec:
  replicas: {{ $.Values.replicas }}
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {{ toJson $.Values.retention }}
  selector: {matchLabels: {set: {{ $name }}-{{ . }}}}
  template:
    metadata: {labels: {set: {{ $name }}-{{ . }}}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - {{- include "container" . | nindent 10 }}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {{ include "claim" $ }}}
{{- end }}
{{- with .Values.password }}
{{- $stored := eq . "stable" | ternary (lookup "v1" "Secret" $.Release.Namespace $name) dict }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}}
data:
  password: {{ dig "data" "password" "" $stored | default (randAlphaNum 20 | b64enc) }}
{{- end }}
{{- range .Values.extra }}
---
{{ toYaml . }}
{{- end }}
