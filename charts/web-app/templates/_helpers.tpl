{{- define "web-app.name" -}}
{{ .Release.Name | replace "." "-" }}
{{- end }}

{{- define "web-app.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "web-app.metadata" -}}
name: {{ include "web-app.name" . | quote }}
labels:
  {{- include "web-app.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The fields that all containers have, from a list of the root context and one container's values. */}}
{{- define "web-app.container" -}}
{{- $root := index . 0 }}
{{- $c := index . 1 -}}
image: {{ printf "%s:%s" $c.image.repository ($c.image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $c.image.pullPolicy }}
{{- with $c.command }}
command: {{ toJson . }}
{{- end }}
{{- with $c.args }}
args: {{ toJson . }}
{{- end }}
{{- with $c.env }}
env:
  {{- range $name, $value := . }}
  - name: {{ quote $name }}
    value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
{{- end }}
resources:
  {{- toYaml $c.resources | nindent 2 }}
securityContext:
  {{- toYaml $c.securityContext | nindent 2 }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
{{- end }}
