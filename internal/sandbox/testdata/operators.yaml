{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: main}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: 2}]}]}]
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: too-large, labels: {kueue.x-k8s.io/queue-name: main}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]}}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: fits, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  replicatedJobs:
    - {name: a, replicas: 2, template: {spec: {template: {spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}}}}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: groups}
spec: {replicas: 2, leaderWorkerTemplate: {size: 2, workerTemplate: {spec: {containers: [{name: c, image: i}]}}}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: cluster}
spec:
  headGroupSpec: &head {template: {spec: {containers: [{name: c, image: i}]}}}
  workerGroupSpecs: [{<<: *head, groupName: a, replicas: 2, minReplicas: 0, maxReplicas: 2}]
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: job}
spec: {entrypoint: train, rayClusterSpec: {headGroupSpec: {template: {spec: {containers: [{name: c, image: i}]}}}}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: http}
spec: {entrypoint: train, submissionMode: HTTPMode, rayClusterSpec: {headGroupSpec: {template: {spec: {containers: [{name: c, image: i}]}}}}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: endless}
spec:
  entrypoint: train
  rayClusterSpec: {headGroupSpec: {template: {spec: {containers: [{name: c, image: i}]}}}}
  submitterPodTemplate:
    metadata: {annotations: {sandbox.berth.sh/state: running}}
    spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
---
apiVersion: ray.io/v1
kind: RayService
metadata: {name: service}
spec:
  serveConfigV2: "applications: [{name: chat, import_path: chat.app}]"
  rayClusterConfig: {headGroupSpec: {template: {spec: {containers: [{name: c, image: i}]}}}}
