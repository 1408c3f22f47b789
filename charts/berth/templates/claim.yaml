{{- if not .Values.postgres }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
  annotations:
    # It holds the only copy of the database and of its key.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ toJson .Values.storage.size }}
{{- end }}
