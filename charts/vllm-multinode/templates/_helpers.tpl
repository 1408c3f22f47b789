{{- define "vllm-multinode.name" -}}
{{ .Release.Name | replace "." "-" }}
{{- end }}

{{- define "vllm-multinode.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "vllm-multinode.metadata" -}}
namespace: {{ .Values.namespace | default .Release.Namespace | quote }}
labels:
  {{- include "vllm-multinode.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
