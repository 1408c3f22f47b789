selector:
  - given: {kind: Deployment}
  - apply: {kind: Deployment, spec: {selector: {matchLabels: {tier: web}}, template: {metadata: {labels: {tier: web}}}}}
    want: [upgrade/immutable-field]
    mentions: ["spec.selector.matchLabels[tier]"]
  - {apply: {kind: Deployment, spec: {replicas: -1}}, want: [api/invalid]}
bare pod:
  - given: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {limits: {cpu: 1}}}]}}
  - given: {kind: ResourceQuota, spec: {hard: {limits.cpu: 2}}}
  - apply: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {limits: {cpu: 200m}}}]}}
    want: [upgrade/immutable-field]
    mentions: &resources ['the upgrade changes spec.containers[0].resources"']
  - {apply: {kind: Pod, spec: {containers: [{name: main, image: next, resources: {limits: {cpu: 4}}}]}}, want: [upgrade/immutable-field], mentions: *resources}
  - {patch: {kind: Pod, spec: {containers: [{name: main, image: app, resources: {limits: {cpu: 4}}}]}}, want: [upgrade/immutable-field], mentions: *resources}
  - apply: {kind: Pod, spec: {containers: [{name: main, image: next, resources: {limits: {cpu: 1000m}}}]}}
claim templates:
  - given: {kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
  - apply: {kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], volumeMode: Filesystem, resources: {requests: {storage: 1024Mi}}}}]}}
  - apply: {kind: StatefulSet, spec: {minReadySeconds: 5, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}]}}
    want: [upgrade/immutable-field]
    mentions: ['"fields":["spec.volumeClaimTemplates[0].spec.resources.requests[storage]"]']
job:
  - given: {kind: Job}
  - apply: {kind: Job, spec: {backoffLimit: 2}}
  - {apply: {kind: Job, spec: {template: {spec: {containers: [{name: main, image: next}]}}}}, want: [upgrade/immutable-field], mentions: [image]}
  - {replace: {kind: Job}, want: [upgrade/immutable-field]}
immutable data:
  - given: {kind: Secret, immutable: true, stringData: {a: b}}
  - apply: {kind: Secret, immutable: true, stringData: {a: b}}
  - {apply: {kind: Secret, immutable: true, stringData: {a: c}}, want: [upgrade/immutable-field]}
  - given: {kind: RoleBinding}
  - {apply: {kind: RoleBinding, roleRef: {name: edit}}, want: [upgrade/immutable-field], mentions: [roleRef.name]}
unbound claim:
  - given: {kind: PersistentVolumeClaim}
  - {apply: {kind: PersistentVolumeClaim, spec: {storageClassName: other}}, want: [upgrade/immutable-field], mentions: [storageClassName]}
default strategy to Recreate:
  - given: {kind: Deployment}
  - {apply: {kind: Deployment, spec: {strategy: {type: Recreate}}}, want: [upgrade/leftover-field], mentions: [rollingUpdate]}
  - patch: {kind: Deployment, spec: {strategy: {type: Recreate}}}
stated strategy to Recreate:
  - given: {kind: Deployment, spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}
  - apply: {kind: Deployment, spec: {strategy: {type: Recreate}}}
conflicts:
  - given: {kind: Deployment}
  - {apply: {kind: Deployment, spec: {template: {spec: {containers: [{name: main, image: hotfix}]}}}}, manager: editor, force: true}
  - apply: &next {kind: Deployment, spec: {template: {spec: {containers: [{name: main, image: next}]}}}}
    want: [upgrade/field-conflict]
    mentions: [editor, hotfix, '"fields":["spec.template.spec.containers[0].image"]']
  - apply: {kind: Deployment, spec: {template: {spec: {containers: [{name: main, image: hotfix}]}}}}
  - {apply: *next, force: true}
conflict with a first apply:
  - {given: {kind: ConfigMap, data: {app.conf: a}}, manager: kubectl}
  - {apply: {kind: ConfigMap, data: {app.conf: b}}, want: [upgrade/field-conflict], mentions: ["data[app.conf]"]}
patch of a list without its key:
  - create: {kind: Deployment}
  - {patch: {kind: Deployment, spec: {template: {spec: {containers: [{name: main, image: app}, {image: app}]}}}}, want: [upgrade/patch-failed]}
