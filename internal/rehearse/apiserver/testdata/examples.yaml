# The smallest valid object of each kind. Its name is app unless it says otherwise.
Pod:
  apiVersion: v1
  spec: &pod {containers: [{name: main, image: app}]}
PodTemplate:
  apiVersion: v1
  template: &template {metadata: {labels: {app: app}}, spec: *pod}
ReplicationController: {apiVersion: v1, spec: {replicas: 0, template: *template}}
Service: {apiVersion: v1, spec: {selector: {app: app}, ports: [{name: http, port: 80}]}}
Endpoints: {apiVersion: v1}
ConfigMap: {apiVersion: v1}
Secret: {apiVersion: v1}
ServiceAccount: {apiVersion: v1}
Namespace: {apiVersion: v1, metadata: {name: NAMESPACE-other}}
LimitRange: {apiVersion: v1}
ResourceQuota: {apiVersion: v1}
PersistentVolume: {apiVersion: v1, spec: {capacity: {storage: 1Gi}, accessModes: [ReadOnlyMany], hostPath: {path: /data}}}
PersistentVolumeClaim: {apiVersion: v1, spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
Deployment:
  apiVersion: apps/v1
  spec: &workload {replicas: 0, selector: {matchLabels: {app: app}}, template: *template}
ReplicaSet: {apiVersion: apps/v1, spec: *workload}
StatefulSet: {apiVersion: apps/v1, spec: *workload}
DaemonSet: {apiVersion: apps/v1, spec: {selector: {matchLabels: {app: app}}, template: *template}}
ControllerRevision: {apiVersion: apps/v1, revision: 1, data: {a: b}}
Job:
  apiVersion: batch/v1
  spec: &job {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}
CronJob: {apiVersion: batch/v1, spec: {suspend: true, schedule: "0 0 * * *", jobTemplate: {spec: *job}}}
HorizontalPodAutoscaler: {apiVersion: autoscaling/v2, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: app}}}
PodDisruptionBudget: {apiVersion: policy/v1, spec: {minAvailable: 1}}
Ingress: {apiVersion: networking.k8s.io/v1, spec: {defaultBackend: {service: {name: app, port: {number: 80}}}}}
IngressClass: {apiVersion: networking.k8s.io/v1, spec: {controller: example.com/app}}
NetworkPolicy: {apiVersion: networking.k8s.io/v1, spec: {podSelector: {}}}
EndpointSlice: {apiVersion: discovery.k8s.io/v1, addressType: IPv4}
Role: {apiVersion: rbac.authorization.k8s.io/v1}
ClusterRole: {apiVersion: rbac.authorization.k8s.io/v1}
RoleBinding: &binding {apiVersion: rbac.authorization.k8s.io/v1, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}
ClusterRoleBinding: *binding
StorageClass: {apiVersion: storage.k8s.io/v1, provisioner: example.com/app}
CSIDriver: {apiVersion: storage.k8s.io/v1, spec: {}}
CSIStorageCapacity: {apiVersion: storage.k8s.io/v1, storageClassName: app}
VolumeAttributesClass: {apiVersion: storage.k8s.io/v1, driverName: example.com, parameters: {a: b}}
PriorityClass: {apiVersion: scheduling.k8s.io/v1, metadata: {name: NAMESPACE}, value: 10}
RuntimeClass: {apiVersion: node.k8s.io/v1, metadata: {name: NAMESPACE}, handler: app}
Lease: {apiVersion: coordination.k8s.io/v1}
FlowSchema: {apiVersion: flowcontrol.apiserver.k8s.io/v1, spec: {priorityLevelConfiguration: {name: global-default}}}
PriorityLevelConfiguration: {apiVersion: flowcontrol.apiserver.k8s.io/v1, spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
DeviceClass: {apiVersion: resource.k8s.io/v1, spec: {}}
ResourceClaim:
  apiVersion: resource.k8s.io/v1
  spec: &claim {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
ResourceClaimTemplate: {apiVersion: resource.k8s.io/v1, spec: {spec: *claim}}
ValidatingWebhookConfiguration: {apiVersion: admissionregistration.k8s.io/v1}
MutatingWebhookConfiguration: {apiVersion: admissionregistration.k8s.io/v1}
ValidatingAdmissionPolicy:
  apiVersion: admissionregistration.k8s.io/v1
  metadata: {name: NAMESPACE}
  spec:
    matchConstraints: &pods
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}}
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    validations: [{expression: "true"}]
ValidatingAdmissionPolicyBinding:
  apiVersion: admissionregistration.k8s.io/v1
  metadata: {name: NAMESPACE}
  spec: {policyName: NAMESPACE, validationActions: [Deny]}
MutatingAdmissionPolicy:
  apiVersion: admissionregistration.k8s.io/v1
  metadata: {name: NAMESPACE}
  spec:
    matchConstraints: *pods
    reinvocationPolicy: Never
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{spec: Object.spec{hostNetwork: true}}'}}]
MutatingAdmissionPolicyBinding:
  apiVersion: admissionregistration.k8s.io/v1
  metadata: {name: NAMESPACE}
  spec: {policyName: NAMESPACE}
APIService:
  apiVersion: apiregistration.k8s.io/v1
  metadata: {name: v1.local.example.com}
  spec: {group: local.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
CustomResourceDefinition:
  apiVersion: apiextensions.k8s.io/v1
  metadata: {name: widgets.NAMESPACE.example.com}
  spec:
    group: NAMESPACE.example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                x-kubernetes-validations: [{rule: self.min <= self.max, message: min is above max}]
                properties:
                  min: {type: integer, default: 1}
                  max: {type: integer, default: 5}
                  color: {type: string, enum: [red, blue]}
                  disk: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: disk is fixed}]}
                  extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  parts:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items: {type: object, required: [name], properties: {name: {type: string}, size: {type: integer}}}
Widget: {apiVersion: NAMESPACE.example.com/v1, spec: {}}
