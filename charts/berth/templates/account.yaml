apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
{{- if .Values.manageThisCluster }}
{{- $role := printf "berth:%s:%s" .Release.Namespace .Release.Name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts, secrets, resourcequotas, limitranges]
    verbs: [create, update, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors]
    verbs: [create, update, patch, delete]
  # For guarantees: dry runs show what Kueue does to these.
  - apiGroups: ["", apps, leaderworkerset.x-k8s.io]
    resources: [pods, deployments, statefulsets, leaderworkersets]
    verbs: [create]
  # For guarantees: these are started if they wait for a queue that has gone.
  - apiGroups: ["", batch, jobset.x-k8s.io, kubeflow.org, ray.io, sparkoperator.k8s.io, trainer.kubeflow.org, workload.codeflare.dev]
    resources: [pods, jobs, jobsets, jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs, rayclusters, rayjobs, rayservices, sparkapplications, trainjobs, appwrappers]
    verbs: [patch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [create, update, patch, bind, escalate]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [create, update, patch, delete, bind, escalate]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings, mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $role }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ quote $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "berth.name" . | quote }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
