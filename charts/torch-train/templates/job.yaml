apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "torch-train.job" . | quote }}
  {{- include "torch-train.metadata" . | nindent 2 }}
    {{- with .Values.queue }}
    kueue.x-k8s.io/queue-name: {{ quote . }}
    {{- end }}
    {{- with .Values.priorityClass }}
    kueue.x-k8s.io/priority-class: {{ quote . }}
    {{- end }}
spec:
  {{- /* Kueue suspends the Job by itself. If the chart stated suspend, an upgrade would conflict with Kueue over it. */}}
  completionMode: Indexed
  completions: {{ int .Values.nodes }}
  parallelism: {{ int .Values.nodes }}
  # When one pod fails, the others follow.
  backoffLimit: {{ mul .Values.retries .Values.nodes }}
  # Two pods must never have the same rank.
  podReplacementPolicy: Failed
  {{- with int .Values.maxHours }}
  activeDeadlineSeconds: {{ mul . 3600 }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "torch-train.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      subdomain: {{ include "torch-train.name" . | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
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
        - name: train
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [torchrun]
          args:
            - --nnodes={{ int .Values.nodes }}
            - --nproc-per-node={{ max 1 .Values.resources.gpuLimit }}
            - --node-rank=$(JOB_COMPLETION_INDEX)
            - --master-addr={{ include "torch-train.job" . }}-0.{{ include "torch-train.name" . }}
            - --master-port=29500
            - {{ .Values.script | default "/example/train.py" | quote }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            # The image may have no user 1000, and PyTorch names its caches after the user.
            - {name: USER, value: train}
            - {name: HOME, value: /tmp}
            - {name: PYTHONUNBUFFERED, value: "1"}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: rendezvous
              containerPort: 29500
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
              {{- end }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
            {{- if not .Values.script }}
            - {name: example, mountPath: /example}
            {{- end }}
            {{- if .Values.dataClaim }}
            - {name: data, mountPath: /data}
            {{- end }}
      volumes:
        - name: shm
          emptyDir:
            medium: Memory
            sizeLimit: {{ toJson .Values.shmSize }}
        - name: tmp
          emptyDir: {}
        {{- if not .Values.script }}
        - name: example
          configMap:
            name: {{ include "torch-train.name" . }}-example
        {{- end }}
        {{- with .Values.dataClaim }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ quote . }}
        {{- end }}
