{{- if not .Values.existingSecret }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace (include "postgres.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "postgres.metadata" . | nindent 2 }}
  annotations:
    # The claim outlives the release, and its data needs this password.
    helm.sh/resource-policy: keep
data:
  password: {{ dig "data" "password" "" $stored | default (randAlphaNum 32 | b64enc) | quote }}
{{- end }}
