defaults above the pod's maximum:
  - given: {kind: LimitRange, spec: {limits: [{type: Container, default: {cpu: 900m}}, {type: Pod, max: {cpu: 500m}}]}}
    want: [warning limits/contradictory]
  - {apply: {kind: Pod}, want: [limits/above-maximum], mentions: [LimitRange app injected its default of 900m, '"needed":"900m","free":"500m"']}
  - apply: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {limits: {cpu: 500m}}}]}}
container bounds:
  - given: {kind: LimitRange, spec: {limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 4}, defaultRequest: {cpu: 1}}]}}
  - apply: {kind: Pod, spec: {initContainers: [{name: wait, image: app, resources: {limits: {cpu: 10m}}}]}}
    want: [limits/below-minimum]
    mentions: ['"container":"wait"', "spec.initContainers[0].resources.requests[cpu]"]
  - {apply: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m}}}]}}, want: [limits/ratio], mentions: [8 times, injected]}
  - {apply: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 3}}}]}}, want: [limits/invalid-default], mentions: [above the limit of 2]}
pod and claim bounds:
  - given: {kind: LimitRange, spec: {limits: [{type: Pod, max: {memory: 1Gi}}, {type: PersistentVolumeClaim, max: {storage: 500Mi}}]}}
  - {apply: {kind: Pod}, want: [limits/unstated]}
  - {apply: {kind: PersistentVolumeClaim}, want: [limits/above-maximum], mentions: [per claim]}
compute quota:
  - given: {kind: ResourceQuota, spec: {hard: {requests.cpu: 2, requests.nvidia.com/gpu: 1}}}
  - {apply: {kind: Pod}, want: [quota/unstated], mentions: [requests.cpu]}
  - apply: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {limits: {cpu: 1500m, nvidia.com/gpu: 1}}}]}}
  - apply: {kind: Pod, metadata: {name: other}, spec: {containers: [{name: main, image: app, resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]}}
    want: [quota/exceeded]
    mentions: ['"needed":"1","free":"500m"', 1 of 1 used]
  - {apply: {kind: Pod, metadata: {name: other}, spec: {containers: [{name: Main, image: app, resources: {limits: {cpu: 9}}}]}}, want: [api/invalid]}
counts and storage:
  - given: {kind: ResourceQuota, spec: {hard: {configmaps: 1, count/deployments.apps: 1, services.nodeports: 0, none.storageclass.storage.k8s.io/requests.storage: 1500Mi}}}
  - {apply: {kind: ConfigMap}, want: [quota/exceeded]}
  - apply: {kind: Deployment}
  - apply: {kind: Deployment, spec: {paused: true}}
  - {apply: {kind: Deployment, metadata: {name: other}}, want: [quota/exceeded]}
  - apply: {kind: Service}
  - {apply: {kind: Service, spec: {type: NodePort}}, want: [quota/exceeded], mentions: [spec.type]}
  - apply: {kind: PersistentVolumeClaim}
  - {apply: {kind: PersistentVolumeClaim, metadata: {name: other}}, want: [quota/exceeded], mentions: ['"free":"476Mi"']}
scopes and overhead:
  - given: {kind: PriorityClass}
  - given: {kind: RuntimeClass, overhead: {podFixed: {memory: 100Mi}}}
  - given: {kind: ResourceQuota, spec: {hard: {memory: 1Gi}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [NAMESPACE]}]}}}
  - apply: {kind: Pod, metadata: {name: outside}}
  - apply: {kind: Pod, spec: {priorityClassName: NAMESPACE, runtimeClassName: NAMESPACE, containers: [{name: main, image: app, resources: {limits: {memory: 1Gi}}}]}}
    want: [quota/exceeded]
    mentions: [adds 100Mi, its scope]
references:
  - apply: {kind: Pod, spec: {serviceAccountName: reader, priorityClassName: high, runtimeClassName: nvidia}}
    want: [reference/missing-service-account, reference/missing-priority-class, reference/missing-runtime-class]
  - {apply: {kind: Pod, spec: {priority: 7}}, want: [reference/conflict]}
  - given: {kind: ServiceAccount, metadata: {name: reader}}
  - apply: {kind: Pod, spec: {serviceAccount: reader, priorityClassName: system-node-critical}}
pod security:
  - given: {kind: Namespace, metadata: {name: NAMESPACE, labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted}}}
  - {apply: {kind: Pod, spec: {hostNetwork: true, volumes: [{name: logs, hostPath: {path: /var/log}}]}}, want: [security/pod-security], mentions: [spec.hostNetwork, "spec.volumes[0]"]}
  - {apply: {kind: Pod}, want: [warning security/pod-security-warning], mentions: [seccompProfile, '"container":"main"']}
validating policy:
  - given: {kind: ConfigMap, data: {label: team}}
  - given:
      kind: ValidatingAdmissionPolicy
      spec:
        paramKind: {apiVersion: v1, kind: ConfigMap}
        matchConditions: [{name: named, expression: "object.metadata.name != 'exempt'"}]
        variables: [{name: labels, expression: "object.metadata.?labels.orValue({})"}]
        validations: [{expression: params.data.label in variables.labels, messageExpression: "'needs the label ' + params.data.label"}]
  - given: {kind: ValidatingAdmissionPolicyBinding, spec: {paramRef: {name: app, parameterNotFoundAction: Deny}}}
  - {apply: {kind: Pod}, want: [security/policy-denied], mentions: [needs the label team]}
  - apply: {kind: Pod, metadata: {name: exempt}}
  - apply: {kind: Pod, metadata: {labels: {team: a}}}
policy that warns:
  - given: {kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "false", message: pods are discouraged}]}}
  - given: {kind: ValidatingAdmissionPolicyBinding, spec: {validationActions: [Warn]}}
  - {apply: {kind: Pod}, want: [warning security/policy-warning], mentions: [pods are discouraged]}
mutating policy:
  - given: {kind: Namespace, metadata: {name: NAMESPACE, labels: {pod-security.kubernetes.io/enforce: baseline}}}
  - given: {kind: MutatingAdmissionPolicy}
  - given: {kind: MutatingAdmissionPolicyBinding}
  - {apply: {kind: Pod}, want: [security/pod-security], mentions: [hostNetwork]}
injected sidecar:
  - given: {kind: LimitRange, spec: {limits: [{type: Container, default: {cpu: 1}}]}}
  - given: {kind: ResourceQuota, spec: {hard: {limits.cpu: 1}}}
  - given:
      kind: MutatingAdmissionPolicy
      spec: {mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "add", path: "/spec/containers/-", value: {"name": "proxy", "image": "proxy"}}]'}}]}
  - given: {kind: MutatingAdmissionPolicyBinding}
  - {apply: {kind: Pod}, want: [quota/exceeded], mentions: [container proxy states no cpu limit]}
