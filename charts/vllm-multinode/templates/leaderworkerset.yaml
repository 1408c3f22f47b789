apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: {{ include "vllm-multinode.name" . | quote }}
  {{- include "vllm-multinode.metadata" . | nindent 2 }}
    {{- with .Values.queue }}
    kueue.x-k8s.io/queue-name: {{ quote . }}
    {{- end }}
  {{- with .Values.topologyKey }}
  annotations:
    leaderworkerset.sigs.k8s.io/exclusive-topology: {{ quote . }}
  {{- end }}
spec:
  replicas: {{ int .Values.replicas }}
  # The leader is ready only once its workers have joined it.
  startupPolicy: LeaderCreated
  rolloutStrategy:
    type: RollingUpdate
    rollingUpdateConfiguration:
      {{- toYaml .Values.rollingUpdate | nindent 6 }}
  leaderWorkerTemplate:
    size: {{ int .Values.nodes }}
    # A pod that restarts cannot join the others again.
    restartPolicy: RecreateGroupOnPodRestart
    leaderTemplate:
      {{- include "vllm-multinode.pod" (dict "Values" .Values "Chart" .Chart "Release" .Release "role" "leader") | nindent 6 }}
    workerTemplate:
      {{- include "vllm-multinode.pod" (dict "Values" .Values "Chart" .Chart "Release" .Release "role" "worker") | nindent 6 }}
