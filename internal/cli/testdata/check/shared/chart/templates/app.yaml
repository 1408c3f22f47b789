apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }} }
stringData: {digest: {{ sha256sum .Values.phrase }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          image: example.com/app:1
          resources:
            requests:
              cpu: {{ .Values.cpu }}
