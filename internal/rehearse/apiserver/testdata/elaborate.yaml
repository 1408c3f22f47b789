# Objects as full as charts make them, merged over the examples. The mutation test changes one field at a time.
# Node ports are left to the scenarios, because a dry run does not check them.
- kind: Deployment
  metadata: {labels: {app: app}, annotations: {note: text}}
  spec:
    revisionHistoryLimit: 3
    minReadySeconds: 5
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
    template:
      spec:
        serviceAccountName: default
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        nodeSelector: {disk: ssd}
        imagePullSecrets: [{name: pull}]
        hostAliases: [{ip: 192.0.2.1, hostnames: [db]}]
        securityContext: {runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: kernel.shm_rmid_forced, value: "0"}]}
        tolerations: [{key: gpu, operator: Equal, value: "true", effect: NoSchedule}]
        topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: app}}}]
        affinity:
          nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
          podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone}}]}
        initContainers: [{name: proxy, image: proxy, restartPolicy: Always}]
        containers:
          - name: main
            image: app
            imagePullPolicy: Always
            args: [serve]
            ports: [{name: http, containerPort: 8080, protocol: TCP}]
            env: [{name: MODE, value: fast}, {name: TOKEN, valueFrom: {secretKeyRef: {name: app, key: token}}}]
            envFrom: [{configMapRef: {name: app}}]
            resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {memory: 1Gi, nvidia.com/gpu: 1}}
            readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 5}
            lifecycle: {preStop: {sleep: {seconds: 5}}}
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
            volumeMounts: [{name: config, mountPath: /config, subPath: app}]
        volumes: [{name: config, configMap: {name: app, defaultMode: 420}}, {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}]
- kind: StatefulSet
  spec:
    serviceName: app
    podManagementPolicy: Parallel
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
    volumeClaimTemplates: [{metadata: {name: data, labels: {app: app}}, spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
- {kind: DaemonSet, spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}}}
- {kind: Job, spec: {completions: 2, parallelism: 2, completionMode: Indexed, backoffLimit: 1, activeDeadlineSeconds: 600, ttlSecondsAfterFinished: 60}}
- {kind: CronJob, spec: {concurrencyPolicy: Forbid, successfulJobsHistoryLimit: 1}}
- {kind: Pod, spec: {restartPolicy: Never, activeDeadlineSeconds: 600, hostname: app, tolerations: [{key: gpu, operator: Exists}], containers: [{name: main, image: app, resources: {limits: {cpu: 1}}}]}}
- kind: Service
  spec:
    type: LoadBalancer
    externalTrafficPolicy: Local
    allocateLoadBalancerNodePorts: true
    sessionAffinity: None
    ipFamilyPolicy: SingleStack
    ipFamilies: [IPv4]
    loadBalancerSourceRanges: [192.0.2.0/24]
    ports: [{name: http, port: 80, targetPort: http, protocol: TCP}, {name: metrics, port: 90}]
- {kind: Service, metadata: {name: headless}, spec: {type: ClusterIP, clusterIP: None, publishNotReadyAddresses: true}}
- {kind: ConfigMap, immutable: false, data: {app.conf: text}, binaryData: {logo: YQ==}}
- {kind: Secret, type: Opaque, data: {token: YQ==}, stringData: {user: ada}}
- {kind: PersistentVolumeClaim, spec: {volumeMode: Filesystem}}
- {kind: PodDisruptionBudget, spec: {selector: {matchLabels: {app: app}}}}
- {kind: HorizontalPodAutoscaler, spec: {minReplicas: 1, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]}}
- kind: Ingress
  spec:
    ingressClassName: nginx
    defaultBackend: null
    tls: [{hosts: [app.example.com], secretName: tls}]
    rules: [{host: app.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: app, port: {name: http}}}}]}}]
- {kind: NetworkPolicy, spec: {policyTypes: [Ingress], ingress: [{ports: [{port: 80}], from: [{ipBlock: {cidr: 192.0.2.0/24}}]}]}}
- {kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
- {kind: RoleBinding, subjects: [{kind: ServiceAccount, name: app, namespace: NAMESPACE}]}
- {kind: Widget, spec: {min: 1, color: red, disk: a, extra: {a: b}, parts: [{name: a, size: 1}]}}
