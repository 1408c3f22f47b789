apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "vllm-serve.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  progressDeadlineSeconds: {{ mul (add .Values.startupMinutes 15) 60 }}
  strategy:
    {{- /* The values spell out rollingUpdate so that Helm owns it, and can remove it on a change to Recreate. */}}
    {{- ternary (omit .Values.strategy "rollingUpdate") .Values.strategy (eq .Values.strategy.type "Recreate") | toYaml | nindent 4 }}
  selector:
    matchLabels:
      {{- include "vllm-serve.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "vllm-serve.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named vllm would set VLLM_PORT, which vLLM misreads.
      enableServiceLinks: false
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
        - name: vllm
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [vllm, serve]
          args:
            - {{ .Values.model.huggingfaceName | quote }}
            - --port=8000
            {{- with .Values.model.servedName }}
            - {{ printf "--served-model-name=%s" . | quote }}
            {{- end }}
            {{- with int .Values.model.maxLength }}
            - --max-model-len={{ . }}
            {{- end }}
            {{- if gt (int .Values.resources.gpuLimit) 1 }}
            - --tensor-parallel-size={{ int .Values.resources.gpuLimit }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: HF_HOME
              value: /models
            {{- if .Values.model.tokenSecret.name }}
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.model.tokenSecret.name | quote }}
                  key: {{ .Values.model.tokenSecret.key | quote }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8000
          {{- with .Values.resources }}
          resources:
            requests:
              cpu: {{ toJson .cpuRequest }}
              memory: {{ toJson .memoryLimit }}
            limits:
              cpu: {{ toJson .cpuRequest }}
              memory: {{ toJson .memoryLimit }}
              {{- if .gpuLimit }}
              nvidia.com/gpu: {{ toJson .gpuLimit }}
              {{- if .gpuMem }}
              nvidia.com/gpumem: {{ toJson .gpuMem }}
              {{- end }}
              {{- end }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            failureThreshold: {{ mul .Values.startupMinutes 6 }}
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
            - {name: models, mountPath: /models}
      volumes:
        - name: shm
          emptyDir:
            medium: Memory
            sizeLimit: {{ toJson .Values.shmSize }}
        - name: models
          emptyDir: {}
