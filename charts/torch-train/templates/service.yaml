# It gives each pod a name, by which the others find the first.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "torch-train.name" . | quote }}
  {{- include "torch-train.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "torch-train.selector" . | nindent 4 }}
