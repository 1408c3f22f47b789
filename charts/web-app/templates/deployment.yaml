apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "web-app.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- /* The values spell out rollingUpdate so that Helm owns it, and can remove it on a change to Recreate. */}}
    {{- ternary (omit .Values.strategy "rollingUpdate") .Values.strategy (eq .Values.strategy.type "Recreate") | toYaml | nindent 4 }}
  selector:
    matchLabels:
      {{- include "web-app.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "web-app.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: web
          {{- include "web-app.container" (list . .Values) | nindent 10 }}
          ports:
            - name: http
              containerPort: {{ int .Values.port }}
          readinessProbe:
            httpGet: {path: {{ quote .Values.healthPath }}, port: http}
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 10
            failureThreshold: 6
        {{- range .Values.extraContainers }}
        {{- /* mergeOverwrite changes both arguments' maps, so each container gets copies of its own. */}}
        {{- $inherited := pick $.Values "image" "env" "resources" "securityContext" | deepCopy }}
        - name: {{ quote .name }}
          {{- include "web-app.container" (list $ (mergeOverwrite $inherited (deepCopy .))) | nindent 10 }}
        {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
