apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ randAlphaNum 16 | quote }}
  connection: {{ .Values.connection | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
      annotations:
        sandbox.berth.sh/state: {{ .Values.state }}
        {{- with .Values.gpuUse }}
        sandbox.berth.sh/gpu-use: {{ quote . }}
        {{- end }}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: example.com/app:1
          env:
            - {name: SIZE, value: {{ .Values.size | quote }}}
            - {name: GREETING, value: {{ .Values.greeting | quote }}}
            - {name: NAMESPACE, value: {{ .Values.namespace | quote }}}
          resources:
            requests: {cpu: {{ .Values.cpu | quote }}, memory: 16Mi}
            limits: {cpu: {{ .Values.cpu | quote }}, memory: 16Mi{{ with .Values.gpus }}, nvidia.com/gpu: {{ . }}{{ end }}}
{{- range .Values.configs }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ . }}
{{- end }}
{{- with .Values.storage }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $.Release.Name }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ . }}}
{{- end }}
{{- with .Values.hookState }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-prepare
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations: {{ if eq . "done" }}{}{{ else }}{sandbox.berth.sh/state: {{ . }}}{{ end }}
    spec:
      restartPolicy: Never
      containers:
        - name: prepare
          image: example.com/app:1
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {cpu: 10m, memory: 16Mi}
{{- end }}
