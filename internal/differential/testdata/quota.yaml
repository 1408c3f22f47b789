a post-install hook needs room beside the workload:
  - {quota: {requests.cpu: 2}, deploy: [{replicas: 2, cpu: 1}, {kind: Job, cpu: 500m, hook: post-install}], fails: quota}
a pre-upgrade hook needs room beside the old pods:
  - {quota: {requests.cpu: 2}, deploy: &release [{replicas: 2, cpu: 1}, {kind: Job, cpu: 1500m, hook: "pre-install,pre-upgrade"}]}
  - {deploy: *release, fails: quota}
a finished hook still counts as an object:
  - {quota: {count/pods: 2}, deploy: [{replicas: 2}, {kind: Job, hook: pre-install}], fails: quota}
a finished hook is no running pod:
  - {quota: {pods: 2}, deploy: [{replicas: 2}, {kind: Job, hook: pre-install}]}
a deleted hook gives its pod back:
  - {quota: {count/pods: 2}, deploy: [{replicas: 2}, {kind: Job, hook: pre-install, policy: hook-succeeded}]}
a Job that expires gives its pod back:
  - {quota: {count/pods: 2}, deploy: [{replicas: 2}, {kind: Job, hook: pre-install, spec: {ttlSecondsAfterFinished: 1}}]}
hooks are deleted only once all have run:
  - quota: {count/jobs.batch: 1}
    deploy: [{kind: Job, name: a, hook: pre-install, policy: hook-succeeded}, {kind: Job, name: b, hook: pre-install, policy: hook-succeeded}]
    fails: quota
a Job's finished pods use up the count:
  - {quota: {count/pods: 2}, deploy: [{kind: Job, spec: {completions: 3}}], fails: quota}
an indexed Job runs in waves:
  - {quota: {requests.cpu: 2}, deploy: [{kind: Job, cpu: 1, spec: {completions: 5, parallelism: 4, completionMode: Indexed}}]}
a work queue ends with the pods that it gets:
  - {quota: {requests.cpu: 2}, deploy: [{kind: Job, cpu: 1, spec: {parallelism: 4}}]}
a deadline on the pod makes it terminating:
  - given:
      - {kind: ResourceQuota, name: short, spec: {hard: {requests.cpu: 8}, scopes: [Terminating]}}
      - {kind: ResourceQuota, name: long, spec: {hard: {requests.cpu: 2}, scopes: [NotTerminating]}}
    deploy: [{kind: Job, cpu: 4, pod: {activeDeadlineSeconds: 600}}]
a default request takes a pod out of best effort:
  - given:
      - {kind: ResourceQuota, spec: {hard: {pods: 0}, scopes: [BestEffort]}}
      - {kind: LimitRange, spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}}
    deploy: [{}]
affinity across namespaces has a scope:
  - given: [{kind: ResourceQuota, spec: {hard: {pods: 0}, scopeSelector: {matchExpressions: [{scopeName: CrossNamespacePodAffinity, operator: Exists}]}}}]
    deploy: [{pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaces: [default], labelSelector: {}}]}}}}]
    fails: quota
a rollout into another scope needs no surge room:
  - given: [{kind: ResourceQuota, spec: {hard: {requests.cpu: 2}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [low]}]}}}]
    deploy: [{replicas: 2, cpu: 1, pod: {priorityClassName: low}}]
  - deploy: [{replicas: 2, cpu: 1}]
a limit alone is the request too:
  - {quota: {requests.memory: 1Gi}, deploy: [{container: {resources: {limits: {memory: 2Gi}}}}], fails: quota}
an init container must state what the quota counts:
  - {quota: {requests.cpu: 4}, deploy: [{cpu: 1, pod: {initContainers: [{name: wait, image: wait}]}}], fails: quota}
a pod's own resources stand for its containers':
  - {quota: {requests.cpu: 2}, deploy: [{replicas: 2, pod: {resources: {requests: {cpu: 1}}}}]}
  - {deploy: [{replicas: 3, pod: {resources: {requests: {cpu: 1}}}}], fails: quota}
a sidecar adds to the init containers after it:
  - quota: {requests.cpu: 2}
    deploy:
      - cpu: 500m
        pod: {initContainers: [{name: proxy, image: a, restartPolicy: Always, resources: {requests: {cpu: 1}}}, {name: fill, image: a, resources: {requests: {cpu: 1500m}}}]}
    fails: quota
ephemeral storage need not be stated:
  - {quota: {requests.ephemeral-storage: 1Gi}, deploy: [{}]}
a limit on GPUs is no key that Kubernetes enforces:
  - {nodes: [{has: {nvidia.com/gpu: "4"}}], given: [{kind: ResourceQuota, spec: {hard: {requests.nvidia.com/gpu: 4}}}], deploy: [{container: {resources: {limits: {nvidia.com/gpu: 2}}}}]}
a quota below its use lets an unchanged release pass:
  - deploy: [{replicas: 3, cpu: 1}]
  - {quota: {requests.cpu: 1}, deploy: [{replicas: 3, cpu: 1}]}
  - deploy: [{replicas: 2, cpu: 1}]
  - {deploy: [{replicas: 2, cpu: 1, image: 2, spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}}], fails: quota}
four replicas may lose one:
  - {quota: {requests.cpu: 4}, deploy: [{replicas: 4, cpu: 1}]}
  - deploy: [{replicas: 4, cpu: 1, image: 2}]
smaller pods roll in the room that is left:
  - {quota: {requests.cpu: 2500m}, deploy: [{replicas: 2, cpu: 1}]}
  - deploy: [{replicas: 2, cpu: 500m}]
larger pods stall halfway:
  - {quota: {requests.cpu: 3500m}, deploy: [{replicas: 2, cpu: 1}]}
  - {deploy: [{replicas: 2, cpu: 1500m}], fails: quota}
a renamed workload gets the room of the one it replaces:
  - {quota: {requests.cpu: 2}, deploy: [{replicas: 2, cpu: 1}]}
  - deploy: [{name: next, replicas: 2, cpu: 1}]
a renamed object is created before the old one goes:
  - {quota: {services: 1}, deploy: [{kind: Service}]}
  - {deploy: [{kind: Service, name: next}], fails: quota}
a renamed bare pod meets the old one:
  - {quota: {pods: 1}, deploy: [{kind: Pod}]}
  - {deploy: [{kind: Pod, name: next}], fails: quota}
each revision takes a Secret, unless the history is short:
  - {quota: {secrets: 2}, deploy: [{}]}
  - deploy: [{image: 2}]
  - {deploy: [{image: 3}], fails: quota}
the root certificate is a ConfigMap:
  - {quota: {configmaps: 1}, deploy: [{kind: ConfigMap}], fails: quota}
going back to an old template needs no new ReplicaSet:
  - {quota: {count/replicasets.apps: 2}, deploy: [{}]}
  - deploy: [{image: 2}]
  - deploy: [{}]
a shorter history comes too late for the next ReplicaSet:
  - {quota: {count/replicasets.apps: 2}, deploy: [{}]}
  - deploy: [{image: 2}]
  - {deploy: [{image: 3, spec: {revisionHistoryLimit: 0}}], fails: quota}
claims of a scaled-down StatefulSet stay:
  - {quota: {persistentvolumeclaims: 3}, deploy: [{kind: StatefulSet, replicas: 3, claims: {}}]}
  - deploy: [{kind: StatefulSet, replicas: 1, claims: {}}]
  - deploy: [{kind: StatefulSet, replicas: 3, claims: {}}]
  - {deploy: [{kind: StatefulSet, replicas: 4, claims: {}}], fails: quota}
claims go with their StatefulSet if it says so:
  - quota: {persistentvolumeclaims: 2}
    deploy: [&set {kind: StatefulSet, replicas: 2, claims: {}, spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}]
  - deploy: [{<<: *set, name: next}]
claims go with their pods if the StatefulSet says so:
  - quota: {persistentvolumeclaims: 2}
    deploy: [&shrinking {kind: StatefulSet, replicas: 2, claims: {}, spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}]
  - deploy: [{<<: *shrinking, replicas: 1}, {kind: StatefulSet, name: next, claims: {}}]
a growing claim is charged the difference:
  - {quota: {requests.storage: 3Gi}, deploy: [{claim: web}, {kind: PersistentVolumeClaim, spec: {storageClassName: late, resources: {requests: {storage: 2Gi}}}}]}
  - deploy: [{claim: web}, {kind: PersistentVolumeClaim, spec: {storageClassName: late, resources: {requests: {storage: 3Gi}}}}]
  - {deploy: [{claim: web}, {kind: PersistentVolumeClaim, spec: {storageClassName: late, resources: {requests: {storage: 4Gi}}}}], fails: quota}
the default class is charged:
  - {quota: {standard.storageclass.storage.k8s.io/requests.storage: 1Gi}, deploy: [{kind: StatefulSet, replicas: 2, claims: {storageClassName: null}}], fails: quota}
an ephemeral volume is a claim:
  - quota: {persistentvolumeclaims: 1}
    deploy: [{replicas: 2, pod: {volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}]
    fails: quota
a load balancer may go without node ports:
  - {quota: {services.nodeports: 0}, deploy: [{kind: Service, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false}}]}
test hooks do not run:
  - {quota: {pods: 1}, deploy: [{}, {kind: Pod, hook: test, pod: {restartPolicy: Never, serviceAccountName: nobody}}]}
a StatefulSet's revisions are objects:
  - {quota: {count/controllerrevisions.apps: 1}, deploy: [{kind: StatefulSet}]}
no replicas need nothing:
  - {quota: {requests.cpu: 1}, deploy: [{replicas: 0, pod: {serviceAccountName: nobody}}]}
