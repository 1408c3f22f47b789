{{- if .Values.setupSQL }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "postgres.name" . }}-setup
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 900
  template:
    metadata:
      labels:
        # Not the server's labels, or its Service would choose this pod too.
        app.kubernetes.io/name: {{ .Chart.Name }}-setup
        app.kubernetes.io/instance: {{ quote .Release.Name }}
      {{- with .Values.setupPodAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "postgres.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: setup
          {{- include "postgres.container" . | nindent 10 }}
          command:
            - sh
            - -c
            - until pg_isready; do sleep 2; done; printenv SETUP_SQL | psql --set=ON_ERROR_STOP=1
          env:
            - {name: PGHOST, value: {{ include "postgres.name" . | quote }}}
            - {name: PGDATABASE, value: {{ quote .Values.database }}}
            - {name: PGUSER, value: {{ quote .Values.username }}}
            - name: PGPASSWORD
              {{- include "postgres.password" . | nindent 14 }}
            - name: SETUP_SQL
              # Kubernetes reads $$ in a variable as $, which would break SQL's dollar quotes.
              value: {{ .Values.setupSQL | replace "$" "$$" | quote }}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {cpu: 100m, memory: 64Mi}
{{- end }}
