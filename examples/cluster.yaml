# A snapshot written by hand, for the README's check. `berth snapshot -n research` writes one of a real cluster.
apiVersion: v1
kind: Namespace
metadata: {name: research}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: workspace, namespace: research}
spec:
  hard: {requests.cpu: "8", requests.nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: "32", memory: 256Gi, pods: "110", nvidia.com/gpu: "4", nvidia.com/gpumem: "163840"}
