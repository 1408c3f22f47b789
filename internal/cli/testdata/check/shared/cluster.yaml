apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: workspace, namespace: team}
spec: {hard: {requests.cpu: "4"}}
---
apiVersion: v1
kind: Node
metadata: {name: node-1}
status: {allocatable: {cpu: "16", memory: 32Gi, pods: "110"}}
