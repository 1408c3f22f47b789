apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "postgres.metadata" . | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "postgres.name" . | quote }}
  selector:
    matchLabels:
      {{- include "postgres.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "postgres.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "postgres.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 60
      containers:
        - name: postgres
          {{- include "postgres.container" . | nindent 10 }}
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            - {name: POSTGRES_DB, value: {{ quote .Values.database }}}
            - {name: POSTGRES_USER, value: {{ quote .Values.username }}}
            - name: POSTGRES_PASSWORD
              {{- include "postgres.password" . | nindent 14 }}
          ports:
            - name: postgres
              containerPort: 5432
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          readinessProbe:
            # Over TCP, because the server that sets up a new volume listens only on its socket.
            exec:
              command: [pg_isready, --host=127.0.0.1, --username, {{ quote .Values.username }}, --dbname, {{ quote .Values.database }}]
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: shm
          emptyDir: {medium: Memory}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ toJson .Values.storage.size }}
