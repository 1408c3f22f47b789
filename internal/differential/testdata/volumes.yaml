a claim for one pod blocks the surge:
  - deploy: [{claim: web}, &single {kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOncePod]}}]
  - {deploy: [{claim: web, image: 2}, *single], fails: schedule}
a claim that waits has no pod:
  - {deploy: [{claim: web, replicas: 0}, &late {kind: PersistentVolumeClaim, spec: {storageClassName: late}}], fails: reference}
a claim that waits has only a later hook:
  - {deploy: [{kind: Job, hook: post-install, claim: web}, *late], fails: reference}
a claim that waits has a Job:
  - deploy: [{kind: Job, claim: web}, *late]
a claim that waits has another's pod:
  - {given: [{name: other, claim: web}], deploy: [*late]}
a claim that waits has a pod that names its node:
  - {deploy: [{claim: web, pod: {nodeName: NAMESPACE-0}}, *late], fails: reference}
a hook claim waits for nobody:
  - deploy: [{<<: *late, hook: pre-install}]
a dropped claim stays while its pod does:
  - deploy: [{claim: web}, {kind: PersistentVolumeClaim}]
  - deploy: [{claim: web}]
a volume holds its pod to a full node:
  - nodes: [{has: {cpu: "1"}, labels: {zone: a}}, {labels: {zone: b}}]
    given: [&local {kind: PersistentVolume, name: NAMESPACE, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}}}]
    deploy: [{claim: web, cpu: 2}, &static {kind: PersistentVolumeClaim, spec: {storageClassName: NAMESPACE}}]
    fails: schedule
one volume serves one replica:
  - given: [{kind: StorageClass, name: NAMESPACE, volumeBindingMode: WaitForFirstConsumer}, {kind: PersistentVolume, name: NAMESPACE}]
    deploy: [{kind: StatefulSet, replicas: 2, claims: {storageClassName: NAMESPACE}}]
    fails: schedule
a volume of another access mode:
  - {given: [{kind: PersistentVolume, name: NAMESPACE}], deploy: [{kind: PersistentVolumeClaim, spec: {storageClassName: NAMESPACE, accessModes: [ReadWriteMany]}}], fails: reference}
the chart brings its own volume:
  - deploy: [{kind: PersistentVolume, name: NAMESPACE}, *static, {claim: web}]
  - deploy: [{kind: PersistentVolume, name: NAMESPACE}, *static, {claim: web, image: 2}]
the chart names its volume and gets the default class:
  - deploy: [{kind: PersistentVolume, name: NAMESPACE}, {kind: PersistentVolumeClaim, spec: {storageClassName: null, volumeName: NAMESPACE}}]
    fails: reference
a volume that is reserved for the claim binds whatever its class:
  - deploy: [{kind: PersistentVolume, name: NAMESPACE, spec: {claimRef: {namespace: NAMESPACE, name: web}}}, {kind: PersistentVolumeClaim, spec: {storageClassName: missing}}]
a claim cannot shrink:
  - deploy: [{claim: web}, {kind: PersistentVolumeClaim, spec: {storageClassName: late, resources: {requests: {storage: 2Gi}}}}]
  - {deploy: [{claim: web}, *late], fails: upgrade}
a claim may come to name the default class that it has:
  - deploy: [{kind: PersistentVolumeClaim, spec: {storageClassName: null}}]
  - deploy: [{kind: PersistentVolumeClaim}]
a claim may not stop naming it:
  - deploy: [{kind: PersistentVolumeClaim}]
  - {deploy: [{kind: PersistentVolumeClaim, spec: {storageClassName: null}}], fails: upgrade}
a class allows only some zones:
  - nodes: [{labels: {zone: a}}]
    given:
      - {kind: StorageClass, name: NAMESPACE, provisioner: sandbox.berth.sh/volumes, volumeBindingMode: WaitForFirstConsumer, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]}
    deploy: [{claim: web}, *static]
    fails: schedule
