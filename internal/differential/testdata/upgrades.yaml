someone has scaled the workload:
  - deploy: [{replicas: 2}]
  - {edit: [&scaled {patch: {spec: {replicas: 4}}}], deploy: [{replicas: 2}], fails: upgrade}
  - {deploy: [{replicas: 2}], flags: {forceConflicts: true}}
the chart leaves the count to others, whose pods must fit:
  - {quota: {pods: 4}, deploy: [{spec: {strategy: {rollingUpdate: {maxUnavailable: 0}}}}]}
  - {edit: [*scaled], deploy: [{image: 2, spec: {strategy: {rollingUpdate: {maxUnavailable: 0}}}}], fails: quota}
the chart stops stating the count:
  - {quota: {pods: 3}, deploy: [{replicas: 3}]}
  - deploy: [{image: 2}]
a client-side release turns server-side:
  - {deploy: [{replicas: 2}], flags: {serverSide: "false"}}
  - {deploy: [{replicas: 3, image: 2}], flags: {serverSide: "true"}}
  - deploy: [{replicas: 1, image: 3}]
a server-side release turns client-side:
  - deploy: [{replicas: 2}]
  - {edit: [*scaled], deploy: [{replicas: 2, image: 2}], flags: {serverSide: "false"}}
ownership is taken of an equal object:
  - {given: [{kind: ConfigMap, metadata: {annotations: {by: hand}}, data: {a: b}}], deploy: [{kind: ConfigMap, data: {a: b}}], flags: {takeOwnership: true}}
  - {deploy: [{kind: ConfigMap, data: {a: c}}], fails: upgrade}
ownership is taken by force:
  - {given: [{replicas: 2}], quota: {pods: 3}, deploy: [{replicas: 2, image: 2}], flags: {takeOwnership: true, forceConflicts: true}}
an object with Helm's marks is adopted:
  - given: [{kind: ConfigMap, metadata: {labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: NAMESPACE}}}]
    deploy: [{kind: ConfigMap, data: {a: b}}]
a hook becomes an ordinary object:
  - deploy: [{kind: ConfigMap, hook: pre-install}, {}]
  - {deploy: [{kind: ConfigMap}, {}], fails: upgrade}
an ordinary object becomes a hook, and is then removed:
  - deploy: [{kind: ServiceAccount}, {}]
  - {deploy: [{kind: ServiceAccount, hook: pre-upgrade}, {kind: Job, hook: post-upgrade, pod: {serviceAccountName: web}}, {}], fails: reference}
a kept object comes back:
  - deploy: [&kept {kind: ConfigMap, metadata: {annotations: {helm.sh/resource-policy: keep}}}, {}]
  - deploy: [{}]
  - deploy: [*kept, {}]
a hook that stays cannot change:
  - deploy: [&stays {kind: Job, hook: "pre-install,pre-upgrade", policy: hook-failed}, {}]
  - deploy: [*stays, {}]
  - {deploy: [{<<: *stays, image: 2}, {}], fails: upgrade}
a hook that stays cannot be created client-side:
  - {deploy: [*stays, {}], flags: {serverSide: "false"}}
  - {deploy: [*stays, {}], fails: upgrade}
hooks can be turned off:
  - {deploy: [{kind: Job, hook: pre-install, cpu: 99}, {}], flags: {noHooks: true}}
a finished Job may stay as it is:
  - {quota: {requests.cpu: 2}, deploy: [{kind: Job, cpu: 2}]}
  - deploy: [{kind: Job, cpu: 2}, {cpu: 2}]
a label in a Job's template is fixed:
  - deploy: [{kind: Job}]
  - {deploy: [{kind: Job, spec: {template: {metadata: {labels: {version: "2"}}}}}], fails: upgrade}
a workload changes its kind:
  - {quota: {pods: 2}, deploy: [{replicas: 2}]}
  - deploy: [{kind: StatefulSet, replicas: 2}]
a StatefulSet adopts the pods that it left, on a full node:
  - {nodes: [{has: {cpu: "2"}}], quota: {requests.cpu: 2}, deploy: [&set {kind: StatefulSet, replicas: 2, cpu: 1, claims: {}}]}
  - {orphan: [*set], deploy: [{<<: *set, claims: {resources: {requests: {storage: 2Gi}}}}]}
a Deployment adopts the ReplicaSet that it left:
  - {quota: {requests.cpu: 2}, deploy: [{replicas: 2, cpu: 1}]}
  - {orphan: [{}], deploy: [{replicas: 2, cpu: 1}]}
  - orphan: [{}]
    deploy: [{replicas: 2, cpu: 1, spec: {selector: {matchLabels: {tier: a}}, template: {metadata: {labels: {tier: a}}}}}]
    fails: quota
a DaemonSet adopts the pods that it left:
  - {quota: {pods: 2}, deploy: [{kind: DaemonSet}]}
  - {orphan: [{kind: DaemonSet}], deploy: [{kind: DaemonSet, image: 2}]}
a probe changes its kind:
  - deploy: [{container: {readinessProbe: {httpGet: {port: 80}}}}]
  - deploy: [{container: {readinessProbe: {tcpSocket: {port: 80}}}}]
a variable's source changes after an edit:
  - deploy: [{}]
  - edit: [{patch: {spec: {template: {spec: {containers: [{name: main, env: [{name: A, value: b}]}]}}}}}]
    deploy: [{container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}}]
    fails: upgrade
a restart by hand is kept:
  - {quota: {pods: 2}, deploy: [{}]}
  - edit: [{patch: {spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}}]
  - {quota: {pods: 1}, deploy: [{}, {kind: Service}]}
a StatefulSet turns to OnDelete:
  - deploy: [{kind: StatefulSet}]
  - {deploy: [{kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}}], fails: upgrade}
a Service drops its node port:
  - deploy: [{kind: Service, spec: {type: NodePort}}]
  - deploy: [{kind: Service}]
a Service changes the number of a named port:
  - deploy: [{kind: Service, spec: {type: NodePort, ports: [{name: http, port: 80}]}}]
  - deploy: [{kind: Service, spec: {type: NodePort, ports: [{name: http, port: 81}]}}]
a renamed Service meets its own node port:
  - deploy: [&port {kind: Service, spec: {type: NodePort, ports: [{port: 80, nodePort: 30020}]}}]
  - {deploy: [{<<: *port, name: next}], fails: api}
a failed install is upgraded:
  - {deploy: [{kind: ConfigMap}, {kind: Job, hook: pre-install, cpu: 99}], fails: schedule}
  - deploy: [{kind: ConfigMap}, {kind: Job, hook: pre-install, cpu: 99}]
what a failed upgrade added is not removed:
  - {quota: {requests.cpu: 2}, deploy: [{kind: ConfigMap}]}
  - {deploy: [{kind: ConfigMap}, {replicas: 3, cpu: 1}], fails: quota}
  - {deploy: [{kind: ConfigMap}, {name: next, cpu: 1}], fails: quota}
a replaced Job is refused:
  - {deploy: [{kind: Job}], flags: {serverSide: "false"}}
  - {deploy: [{kind: Job}], flags: {forceReplace: true}, fails: upgrade}
a Secret's type is fixed:
  - deploy: [{kind: Secret}]
  - {deploy: [{kind: Secret, type: example.com/other}], fails: upgrade}
a bare pod with an init container gets new images:
  - deploy: [{kind: Pod, pod: {initContainers: [&init {name: init, image: "example.com/app:1", resources: {requests: {cpu: 2000m, memory: 1024Mi}}}]}}]
  - deploy: [{kind: Pod, image: 2, pod: {initContainers: [{<<: *init, image: "example.com/app:2"}]}}]
