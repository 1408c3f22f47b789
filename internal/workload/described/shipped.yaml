# From the source of KServe 0.20. The serving runtime and KServe's defaults add to these pods.
group: serving.kserve.io
versions: [v1beta1]
kind: InferenceService
plural: inferenceservices
podSets:
  - at: spec.predictor
    podSpec: .
    resources: "*.resources" # Under model, or under a framework's name.
    replicas: minReplicas
  - at: spec.transformer
    podSpec: .
    replicas: minReplicas
  - at: spec.explainer
    podSpec: .
    resources: "*.resources"
    replicas: minReplicas
podLabel: serving.kserve.io/inferenceservice
unless:
  - path: spec.predictor.workerSpec # KServe then works out the GPUs and the pods by itself.
  - path: spec.canary # Its replicas are taken from the predictor's.
  - path: metadata.annotations[serving.kserve.io/deploymentMode]
    value: ModelMesh
suspend:
  path: metadata.annotations[serving.kserve.io/stop]
  value: "true"
ready:
  - condition: Ready
---
# From the source of KServe 0.20. A model over several nodes counts only with its leaders, and the router not at all.
group: serving.kserve.io
versions: [v1alpha1, v1alpha2]
kind: LLMInferenceService
plural: llminferenceservices
podSets:
  - podSpec: spec.template
    replicas: spec.replicas
  - at: spec.prefill
    podSpec: template
    replicas: replicas
podLabel: app.kubernetes.io/name
suspend:
  path: metadata.annotations[serving.kserve.io/stop]
  value: "true"
ready:
  - condition: Ready
---
# From the source of Kubeflow's training operator 1.9.
group: kubeflow.org
versions: [v1]
kind: PyTorchJob
plural: pytorchjobs
podSets:
  - at: spec.pytorchReplicaSpecs.*
    template: template
    replicas: replicas
podLabel: training.kubeflow.org/job-name
keepsResources: true
kueue: true
unless:
  - path: spec.elasticPolicy # It can train with fewer workers than it asks for.
  - path: spec.runPolicy.managedBy
    value: kueue.x-k8s.io/multikueue
suspend:
  path: spec.runPolicy.suspend
  value: true
ready:
  - condition: Running
succeeded:
  - condition: Succeeded
failed:
  - condition: Failed
---
# From the source of Argo Rollouts 1.11.
group: argoproj.io
versions: [v1alpha1]
kind: Rollout
plural: rollouts
podSets:
  - template: spec.template
    replicas: spec.replicas
keepsResources: true
unless:
  - path: spec.workloadRef # The template is then another object's.
  - path: spec.paused
suspend:
  path: spec.replicas
  value: 0
ready:
  - path: status.phase
    value: Healthy
  - path: status.phase
    value: Paused # It waits at a step, perhaps for a person.
observedGeneration: status.observedGeneration
---
# From the source of CloudNativePG 1.30.
group: postgresql.cnpg.io
versions: [v1]
kind: Cluster
plural: clusters
podSets:
  - resources: spec.resources
    replicas: spec.instances
podLabel: cnpg.io/cluster
keepsResources: true
suspend:
  path: metadata.annotations[cnpg.io/hibernation]
  value: "on"
ready:
  - condition: Ready
