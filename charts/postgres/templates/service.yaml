apiVersion: v1
kind: Service
metadata:
  {{- include "postgres.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "postgres.selector" . | nindent 4 }}
  ports:
    - name: postgres
      port: 5432
      targetPort: postgres
