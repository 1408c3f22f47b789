kinds that are not served:
  - {apply: {kind: PodDisruptionBudget, apiVersion: policy/v1beta1}, want: [api/removed-version], mentions: [policy/v1beta1, "1.25", as policy/v1"]}
  - {apply: {kind: PodSecurityPolicy, apiVersion: policy/v1beta1}, want: [api/removed-version]}
  - {apply: {kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v2beta2}, want: [api/removed-version]}
  - {apply: {kind: Deployment, apiVersion: v1}, want: [api/unknown-kind], mentions: [apps/v1]}
  - {apply: {kind: ServiceMonitor, apiVersion: monitoring.coreos.com/v1}, want: [api/unknown-kind]}
unknown fields:
  - {apply: {kind: Deployment, spec: {nodeSelector: {a: b}, Paused: true}}, want: [api/unknown-field, api/unknown-field], mentions: [spec.nodeSelector]}
  - {apply: {kind: Deployment, spec: {nodeSelector: "NULL"}}, want: [api/unknown-field]}
  - {create: {kind: Deployment, spec: {nodeSelector: {a: b}}}, want: [warning api/unknown-field]}
  - {patch: {kind: Deployment, spec: {nodeSelector: {a: b}}}, want: [warning api/unknown-field]}
  - {patch: {kind: Deployment, spec: {nodeSelector: {a: c}}}, want: [upgrade/patch-failed]}
  - {replace: {kind: Deployment, spec: {nodeSelector: {a: c}}}, want: [api/unknown-field]}
wrong types:
  - apply: {kind: Pod, spec: {containers: [{name: main, image: app, env: [{name: A, value: a}, {name: PORT, value: 6432}]}]}}
    want: [api/wrong-type]
    mentions: ['"fields":["spec.containers[0].env[1].value"]', '"container":"main"', where a string belongs]
  - {create: {kind: ConfigMap, data: {debug: true}}, want: [api/wrong-type], mentions: ["data[debug]"]}
  - {apply: {kind: Deployment, spec: {replicas: "2"}}, want: [api/wrong-type], mentions: [where a whole number belongs]}
  - {apply: {kind: Deployment, spec: {replicas: 1.5}}, want: [api/wrong-type]}
  - {apply: {kind: Pod, spec: {tolerations: {}, nodeSelector: []}}, want: [api/wrong-type, api/wrong-type]}
  - {apply: {kind: Pod, spec: {securityContext: ""}}, want: [api/wrong-type]}
  - {apply: {kind: ConfigMap, metadata: {labels: {version: 1.1}}}, want: [api/wrong-type]}
  - {apply: {kind: ConfigMap, metadata: {name: 123}}, want: [api/wrong-type]}
  - {apply: {kind: Secret, data: {password: "not base64!"}}, want: [api/wrong-type]}
  - {apply: {kind: Secret, data: {password: []}}, want: [api/invalid]}
  - {apply: {kind: Secret, stringData: {password: 1234}}, want: [api/wrong-type]}
  - {apply: {kind: Service, spec: {ports: [{port: 80, targetPort: true}]}}, want: [api/wrong-type]}
  - {apply: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {limits: {memory: 2GB}}}]}}, want: [api/wrong-type], mentions: [2GB, "limits[memory]"]}
nulls:
  - apply: {kind: Deployment, metadata: {annotations: "NULL", creationTimestamp: "NULL"}, spec: {strategy: "NULL"}}
  - apply: {kind: ConfigMap, data: {a: "NULL"}, metadata: {labels: {a: "NULL"}}}
  - apply: {kind: Pod, spec: {containers: [{name: main, image: app, env: "NULL", args: ["NULL"], resources: {limits: {cpu: "NULL"}}}]}}
  - {apply: {kind: Pod, metadata: {name: other}, spec: {imagePullSecrets: ["NULL"]}}, want: [api/invalid]}
  - apply: {kind: Pod, metadata: {name: other}, spec: {imagePullSecrets: [{name: "NULL"}]}}
repeated keys:
  - apply: &ports {kind: Pod, spec: {containers: [{name: main, image: app, ports: [{name: a, containerPort: 80}, {name: b, containerPort: 80, protocol: TCP}]}]}}
    want: [api/duplicate-entry]
    mentions: [containerPort=80, '"fields":["spec.containers[0].ports"]']
  - create: *ports
  - {apply: {kind: Deployment, spec: {template: {spec: {containers: [{name: main, image: app, env: [{name: A}, {name: A}]}]}}}}, want: [api/duplicate-entry]}
  - {apply: {kind: ServiceAccount, secrets: [{name: a}, {name: a}]}, want: [api/duplicate-entry]}
  - {apply: {kind: ConfigMap, metadata: {finalizers: [a.b/c, a.b/c]}}, want: [api/duplicate-entry]}
  - apply: {kind: ServiceAccount, imagePullSecrets: [{name: a}, {name: a}]}
  - apply: {kind: Service, spec: {ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}}
names:
  - {apply: {kind: Job, metadata: {name: null, generateName: app-}}, want: [api/invalid], mentions: [generateName]}
  - create: {kind: ConfigMap}
  - {create: {kind: ConfigMap}, want: [upgrade/already-exists]}
  - {apply: {kind: ConfigMap, metadata: {name: App}}, want: [api/invalid], mentions: [App]}
  - {apply: {kind: ConfigMap, metadata: {namespace: NAMESPACE-absent}}, want: [reference/missing-namespace]}
  - apply: {kind: ClusterRole, metadata: {name: NAMESPACE, namespace: absent}}
exported manifests:
  - {apply: {kind: ConfigMap, metadata: {uid: 8f1d6d0c-0000-4000-8000-000000000000}}, want: [api/invalid]}
  - apply: {kind: ConfigMap, metadata: {resourceVersion: "5"}}
  - {apply: {kind: ConfigMap, metadata: {resourceVersion: "5"}}, want: [api/invalid]}
  - apply: {kind: Deployment, metadata: {generation: 4, creationTimestamp: "2020-01-01T00:00:00Z"}, status: {replicas: 3}}
  - apply: {kind: Deployment, metadata: {generation: 4, creationTimestamp: "2020-01-01T00:00:00Z"}, status: {replicas: 3}}
validation:
  - apply: {kind: Deployment, spec: {template: {spec: {containers: [{name: main, image: app, resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}}]}}}}
    want: [api/invalid]
    mentions: ["spec.template.spec.containers[0].resources.limits[memory]", '"container":"main"']
  - {apply: {kind: Deployment, spec: {template: {metadata: {labels: {app: other}}}}}, want: [api/invalid], mentions: [selector]}
  - {apply: {kind: Deployment, spec: {replicas: -1}}, want: [api/invalid]}
  - {apply: {kind: CronJob, spec: {schedule: often}}, want: [api/invalid]}
  - {apply: {kind: CronJob, spec: {timeZone: Mars/Olympus}}, want: [api/invalid]}
  - apply: {kind: CronJob, spec: {timeZone: Europe/Oslo}}
  - {apply: {kind: HorizontalPodAutoscaler, spec: {maxReplicas: 0}}, want: [api/invalid]}
  - apply: {kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v1, spec: {targetCPUUtilizationPercentage: 50}}
  - apply: {kind: HorizontalPodAutoscaler, spec: {maxReplicas: 3}}
  - {apply: {kind: Secret, type: kubernetes.io/tls}, want: [api/invalid, api/invalid]}
  - {apply: {kind: Namespace, metadata: {labels: {pod-security.kubernetes.io/enforce: strict}}}, want: [api/invalid]}
  - apply: {kind: Pod, spec: {containers: [{name: main, image: app, securityContext: {privileged: true}}]}}
units:
  - apply: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200Mi, memory: 512m}}}]}}
    want: [warning api/suspect-unit, warning api/suspect-unit]
    mentions: [200m, 209715200 cores, 512Mi]
