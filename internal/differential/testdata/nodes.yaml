a rolling update needs a GPU to spare:
  - {nodes: [{has: {nvidia.com/gpu: "2"}}], deploy: [&model {container: {resources: {limits: {nvidia.com/gpu: 2}}}}]}
  - {deploy: [{<<: *model, image: 2}], fails: schedule}
anti-affinity blocks the surge:
  - deploy: [&apart {replicas: 2, pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}]
  - {deploy: [{<<: *apart, image: 2}], fails: schedule}
old pods repel new ones that have dropped the rule:
  - deploy: [*apart]
  - {deploy: [{replicas: 2}], fails: schedule}
anti-affinity within a revision lets the surge pass:
  - deploy:
      - &revision
        replicas: 2
        pod:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [pod-template-hash]}]
  - deploy: [{<<: *revision, image: 2}]
affinity waits for a workload that comes later:
  - deploy:
      - {name: a, pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}
      - {kind: StatefulSet}
affinity to nothing:
  - {deploy: [{pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}}}], fails: schedule}
a hook is repelled by the pods whose labels it shares:
  - {nodes: [{}], deploy: [{<<: *apart, replicas: 1}, {kind: Job, hook: post-install}], fails: schedule}
a small zone allows one more in the large:
  - nodes: [{labels: {zone: a}, has: {cpu: "16"}}, {labels: {zone: b}, has: {cpu: "2"}}]
    deploy: [{replicas: 3, cpu: 2, pod: &spread {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}}]
a tainted node is a domain all the same:
  - {nodes: &tainted [{labels: {zone: a}}, {labels: {zone: b}, spec: {taints: [{key: a, effect: NoSchedule}]}}], deploy: [{replicas: 2, pod: *spread}], fails: schedule}
unless the constraint honours taints:
  - nodes: *tainted
    deploy: [{replicas: 2, pod: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: web}}}]}}]
spread needs its label:
  - {deploy: [{pod: *spread}], fails: schedule}
a DaemonSet runs on a cordoned node:
  - {nodes: [{spec: {unschedulable: true}, has: {cpu: "1"}}, {}], deploy: [{kind: DaemonSet, cpu: 2}], fails: schedule}
a DaemonSet preempts on its node:
  - nodes: [{has: {cpu: "2"}}]
    given: [&filler {kind: Pod, name: NAMESPACE, metadata: {namespace: default}, cpu: 2, pod: {priorityClassName: low}}]
    deploy: [{kind: DaemonSet, cpu: 1}]
a budget does not stop preemption:
  - nodes: [{has: {cpu: "2"}}]
    given: [{name: batch, cpu: 2, pod: {priorityClassName: low}}, {kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {matchLabels: {app: batch}}}}]
    deploy: [{cpu: 1}]
a new revision of higher priority evicts the old:
  - {nodes: [{has: {cpu: "2"}}], deploy: [{cpu: 2}]}
  - deploy: [{cpu: 2, pod: {priorityClassName: high}}]
a release evicts its own lesser workload:
  - {nodes: [{has: {cpu: "2"}}], deploy: [{cpu: 2}, {name: urgent, cpu: 1, pod: {priorityClassName: high}}], fails: schedule}
a finished pod holds no node:
  - {nodes: [{has: {cpu: "2"}}], given: [{kind: Job, cpu: 2}], deploy: [{cpu: 2}]}
a host port differs by protocol:
  - nodes: [{}]
    deploy: [{container: {ports: [{containerPort: 53, hostPort: 53}]}}, {name: udp, container: {ports: [{containerPort: 53, hostPort: 53, protocol: UDP}]}}]
a pod that stays needs no place:
  - {nodes: [{}], deploy: [{}]}
  - {edit: [{kind: Node, name: NAMESPACE-0, patch: {spec: {unschedulable: true}}}], deploy: [{}, {kind: Service}]}
  - {deploy: [{image: 2}], fails: schedule}
a pod that names its node passes a taint:
  - {nodes: [{spec: {taints: [{key: a, effect: NoSchedule}]}}], deploy: [{pod: {nodeName: NAMESPACE-0}}]}
a Deployment recovers from a revision that found no node:
  - {deploy: [{replicas: 2, cpu: 9}], fails: schedule}
  - deploy: [{replicas: 2, cpu: 1}]
a StatefulSet does not:
  - {deploy: [{kind: StatefulSet, replicas: 2, cpu: 9}], fails: schedule}
  - {deploy: [{kind: StatefulSet, replicas: 2, cpu: 1}], fails: schedule}
a parallel StatefulSet does:
  - {deploy: [&parallel {kind: StatefulSet, replicas: 2, cpu: 9, spec: {podManagementPolicy: Parallel}}], fails: schedule}
  - deploy: [{<<: *parallel, cpu: 1}]
a DaemonSet recovers too:
  - {deploy: [{kind: DaemonSet, cpu: 9}], fails: schedule}
  - deploy: [{kind: DaemonSet, cpu: 1}]
a StatefulSet's stalled update is undone:
  - deploy: [{kind: StatefulSet, replicas: 2, cpu: 1}]
  - {deploy: [{kind: StatefulSet, replicas: 2, cpu: 9}], fails: schedule}
  - {deploy: [{kind: StatefulSet, replicas: 2, cpu: 1}], fails: schedule}
a DaemonSet moves to other nodes under a full quota:
  - {nodes: [{labels: {pool: a}}, {labels: {pool: b}}], quota: {pods: 1}, deploy: [{kind: DaemonSet, pod: {nodeSelector: {pool: a}}}]}
  - deploy: [{kind: DaemonSet, pod: {nodeSelector: {pool: b}}}]
a DaemonSet keeps its pod on a node that was tainted since:
  - deploy: [{kind: DaemonSet}]
  - {edit: [{kind: Node, name: NAMESPACE-0, patch: {spec: {taints: [{key: a, effect: NoSchedule}]}}}], deploy: [{kind: DaemonSet, image: 2}]}
