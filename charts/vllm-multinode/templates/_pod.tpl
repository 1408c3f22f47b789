{{- /* The template of a leader or a worker, as .role says. */}}
{{- define "vllm-multinode.pod" -}}
metadata:
  labels:
    {{- include "vllm-multinode.selector" . | nindent 4 }}
    app.kubernetes.io/component: {{ .role }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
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
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with .Values.nodeSelector }}
  nodeSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with .Values.tolerations }}
  tolerations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  containers:
    - name: vllm
      image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [vllm, serve]
      args:
        - {{ .Values.model.huggingfaceName | quote }}
        - --tensor-parallel-size={{ int .Values.resources.gpuLimit }}
        - --pipeline-parallel-size={{ int .Values.nodes }}
        - --distributed-executor-backend=mp
        - --nnodes={{ int .Values.nodes }}
        - --node-rank=$(LWS_WORKER_INDEX)
        - --master-addr=$(LWS_LEADER_ADDRESS)
        {{- if eq .role "leader" }}
        - --port=8000
        {{- else }}
        - --headless
        {{- end }}
        {{- with .Values.model.servedName }}
        - {{ printf "--served-model-name=%s" . | quote }}
        {{- end }}
        {{- with int .Values.model.maxLength }}
        - --max-model-len={{ . }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      env:
        - name: HF_HOME
          value: /models
        - name: VLLM_HOST_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        {{- if .Values.model.tokenSecret.name }}
        - name: HF_TOKEN
          valueFrom:
            secretKeyRef:
              name: {{ .Values.model.tokenSecret.name | quote }}
              key: {{ .Values.model.tokenSecret.key | quote }}
        {{- end }}
        {{- with .Values.env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.resources }}
      resources:
        requests:
          cpu: {{ toJson .cpuRequest }}
          memory: {{ toJson .memoryLimit }}
        limits:
          cpu: {{ toJson .cpuRequest }}
          memory: {{ toJson .memoryLimit }}
          nvidia.com/gpu: {{ toJson .gpuLimit }}
      {{- end }}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      {{- /* A worker serves nothing to probe. The leader's health covers it. */}}
      {{- if eq .role "leader" }}
      ports:
        - name: http
          containerPort: 8000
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
      {{- end }}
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
{{- end }}
