a maximum is also the default limit:
  - {given: [{kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 2}}]}}], quota: {requests.cpu: 3}, deploy: [{replicas: 2}], fails: quota}
a pod's maximum needs some limit:
  - {given: [{kind: LimitRange, spec: {limits: [{type: Pod, max: {cpu: 2}}]}}], deploy: [{cpu: 1}], fails: limits}
bounds on claims reach claim templates:
  - {given: [{kind: LimitRange, spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 2Gi}}]}}], deploy: [{kind: StatefulSet, claims: {}}], fails: limits}
a later LimitRange spares pods that stay:
  - deploy: [{cpu: 4}]
  - {given: [{kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 2}}]}}], deploy: [{cpu: 4}, {kind: Service}]}
  - {deploy: [{cpu: 4, replicas: 2}], fails: limits}
a later LimitRange and a bare pod that stays:
  - deploy: [{kind: Pod, cpu: 4}]
  - {given: [{kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 2}}]}}], deploy: [{kind: Pod, cpu: 4, image: 2}]}
a bare pod keeps the defaults that it was given:
  - {given: [{kind: LimitRange, spec: {limits: [{type: Container, default: {cpu: 1}}]}}], deploy: [{kind: Pod}]}
  - deploy: [{kind: Pod, image: 2}]
a client-side bare pod keeps its account's volume:
  - {deploy: [{kind: Pod}], flags: {serverSide: "false"}}
  - deploy: [{kind: Pod, image: 2}]
a bare pod's tolerations were extended by admission:
  - deploy: [&tolerant {kind: Pod, pod: {tolerations: [{key: a, operator: Exists}]}}]
  - deploy: [{<<: *tolerant, image: 2}]
a later level of Pod Security spares pods that stay:
  - deploy: [{}]
  - {given: [&restricted {kind: Namespace, name: NAMESPACE, metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}], deploy: [{}]}
  - {deploy: [{image: 2}], fails: security}
baseline refuses a host port:
  - given: [{kind: Namespace, name: NAMESPACE, metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}]
    deploy: [{kind: DaemonSet, container: {ports: [{containerPort: 80, hostPort: 80}]}}]
    fails: security
a DaemonSet with no node meets no admission:
  - {given: [*restricted], deploy: [{kind: DaemonSet, pod: {nodeSelector: {pool: none}}}]}
a policy on ReplicaSets stops a Deployment:
  - given:
      - kind: ValidatingAdmissionPolicy
        name: NAMESPACE
        spec:
          matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [replicasets]}]}
          validations: [{expression: "object.metadata.labels.app != 'web'"}]
      - {kind: ValidatingAdmissionPolicyBinding, name: NAMESPACE}
  - {deploy: [{}], fails: security}
a policy sees the labels that a Job adds:
  - given:
      - kind: ValidatingAdmissionPolicy
        name: NAMESPACE
        spec:
          matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
          validations: [{expression: "'job-name' in object.metadata.labels && 'batch.kubernetes.io/job-completion-index' in object.metadata.annotations"}]
      - {kind: ValidatingAdmissionPolicyBinding, name: NAMESPACE}
  - deploy: [{kind: Job, spec: {completions: 2, completionMode: Indexed}}]
a hook may use the last revision's account:
  - deploy: [{kind: ServiceAccount}]
  - deploy: [{kind: ServiceAccount}, {kind: Job, hook: pre-upgrade, pod: {serviceAccountName: web}}]
an account that is a hook must weigh less:
  - {deploy: [{kind: ServiceAccount, name: z, hook: pre-install}, {kind: Job, hook: pre-install, pod: {serviceAccountName: z}}], fails: reference}
an account that is a spent hook is gone for the workload:
  - {deploy: [{kind: ServiceAccount, hook: pre-install, policy: hook-succeeded}, {pod: {serviceAccountName: web}}], fails: reference}
an account that the revision drops spares running pods:
  - deploy: [{kind: ServiceAccount}, {pod: {serviceAccountName: web}}]
  - deploy: [{pod: {serviceAccountName: web}}]
the old name of the account field counts:
  - {deploy: [{pod: {serviceAccount: nobody}}], fails: reference}
the old name of the account field outlives the new:
  - deploy: [{kind: ServiceAccount}, {pod: {serviceAccountName: web}}]
  - deploy: [{kind: ServiceAccount}, {image: 2}]
  - {deploy: [{image: 3, replicas: 2}], fails: reference}
a workload waits for the chart's runtime class:
  - deploy: [{kind: RuntimeClass, name: NAMESPACE}, {pod: {runtimeClassName: NAMESPACE}}]
a bare pod does not wait for the chart's runtime class:
  - {deploy: [{kind: RuntimeClass, name: NAMESPACE}, {kind: Pod, pod: {runtimeClassName: NAMESPACE}}], fails: reference}
a runtime class picks the nodes:
  - {given: [{kind: RuntimeClass, name: NAMESPACE, scheduling: {nodeSelector: {pool: none}}}], deploy: [{pod: {runtimeClassName: NAMESPACE}}], fails: schedule}
a runtime class that picks nodes strands a DaemonSet's pods:
  - nodes: [{labels: {pool: a}}, {}]
    given: [{kind: RuntimeClass, name: NAMESPACE, scheduling: {nodeSelector: {pool: a}}}]
    deploy: [{kind: DaemonSet, pod: {runtimeClassName: NAMESPACE}}]
    fails: schedule
a Job's name goes into a label:
  - {deploy: [{kind: Job, name: aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeeeffffffffff1234}], fails: api}
a Job's name may fill that label:
  - deploy: [{kind: Job, name: aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeeeffffffffff123}]
a StatefulSet's name is a host name:
  - {deploy: [{kind: StatefulSet, name: a.b}], fails: api}
a StatefulSet's service is a subdomain:
  - {deploy: [{kind: StatefulSet, spec: {serviceName: A.b}}], fails: api}
an image with a space passes in a template, and not in a pod:
  - {deploy: [{image: "1 "}], fails: api}
a claim template is validated only as a claim:
  - {deploy: [{kind: StatefulSet, claims: {accessModes: null}}], fails: api}
a claim template stands in for a volume of its name:
  - deploy: [{kind: StatefulSet, claims: {}, container: {volumeMounts: [{name: data, mountPath: /data}]}, pod: {volumes: [{name: data, emptyDir: {}}]}}]
a pod on the host's network opens host ports:
  - {deploy: [{replicas: 3, pod: {hostNetwork: true}, container: {ports: [{containerPort: 80}]}}], fails: schedule}
