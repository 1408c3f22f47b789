{{- if not .Values.script }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "torch-train.name" . }}-example
  {{- include "torch-train.metadata" . | nindent 2 }}
data:
  train.py: |
    {{- .Files.Get "files/train.py" | trim | nindent 4 }}
{{- end }}
