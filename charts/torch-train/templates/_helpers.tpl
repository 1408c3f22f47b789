{{- define "torch-train.name" -}}
{{ .Release.Name | replace "." "-" }}
{{- end }}

{{- define "torch-train.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "torch-train.metadata" -}}
namespace: {{ .Values.namespace | default .Release.Namespace | quote }}
labels:
  {{- include "torch-train.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- /* A pod's host name is this, a dash and its index, in at most 63 characters. */}}
{{- define "torch-train.job" -}}
{{ include "torch-train.name" . }}-{{ int .Values.run }}
{{- end }}
