apiVersion: v1
kind: Service
metadata:
  # The operator gives the LeaderWorkerSet's own name to a headless Service.
  name: {{ include "vllm-multinode.name" . }}-api
  {{- include "vllm-multinode.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "vllm-multinode.selector" . | nindent 4 }}
    app.kubernetes.io/component: leader
  ports:
    - name: http
      port: {{ int .Values.service.port }}
      targetPort: http
