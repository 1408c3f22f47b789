package apiserver

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/kube-aggregator/pkg/registry/apiservice"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/resolver"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/apps/controllerrevision"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/replicaset"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/certificates/certificates"
	"k8s.io/kubernetes/pkg/registry/certificates/clustertrustbundle"
	"k8s.io/kubernetes/pkg/registry/coordination/lease"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/endpoint"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/namespace"
	"k8s.io/kubernetes/pkg/registry/core/node"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolume"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/core/podtemplate"
	"k8s.io/kubernetes/pkg/registry/core/replicationcontroller"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/core/secret"
	"k8s.io/kubernetes/pkg/registry/core/service"
	"k8s.io/kubernetes/pkg/registry/core/serviceaccount"
	"k8s.io/kubernetes/pkg/registry/discovery/endpointslice"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/flowschema"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/prioritylevelconfiguration"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/ingressclass"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/networking/servicecidr"
	"k8s.io/kubernetes/pkg/registry/node/runtimeclass"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	"k8s.io/kubernetes/pkg/registry/resource/deviceclass"
	"k8s.io/kubernetes/pkg/registry/resource/resourceclaim"
	"k8s.io/kubernetes/pkg/registry/resource/resourceclaimtemplate"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/kubernetes/pkg/registry/storage/csidriver"
	"k8s.io/kubernetes/pkg/registry/storage/csistoragecapacity"
	"k8s.io/kubernetes/pkg/registry/storage/storageclass"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattributesclass"
)

type builtIn struct {
	resource string
	strategy strategy
}

// builtIns holds the registry strategies, by Kind.group.
var builtIns = sync.OnceValue(func() map[string]builtIn {
	// Policies need a resolver only to authorize their params, and a rehearsal has no authorizer.
	var unused resolver.ResourceResolverFunc
	return map[string]builtIn{
		"Pod":                                   {"pods", pod.Strategy},
		"Service":                               {"services", service.Strategy},
		"ConfigMap":                             {"configmaps", configmap.Strategy},
		"Secret":                                {"secrets", secret.Strategy},
		"ServiceAccount":                        {"serviceaccounts", serviceaccount.Strategy},
		"Namespace":                             {"namespaces", namespace.Strategy},
		"Node":                                  {"nodes", node.Strategy},
		"Endpoints":                             {"endpoints", endpoint.Strategy},
		"LimitRange":                            {"limitranges", limitrange.Strategy},
		"ResourceQuota":                         {"resourcequotas", resourcequota.Strategy},
		"PersistentVolume":                      {"persistentvolumes", persistentvolume.Strategy},
		"PersistentVolumeClaim":                 {"persistentvolumeclaims", persistentvolumeclaim.Strategy},
		"PodTemplate":                           {"podtemplates", podtemplate.Strategy},
		"ReplicationController":                 {"replicationcontrollers", replicationcontroller.Strategy},
		"Deployment.apps":                       {"deployments", deployment.Strategy},
		"ReplicaSet.apps":                       {"replicasets", replicaset.Strategy},
		"StatefulSet.apps":                      {"statefulsets", statefulset.Strategy},
		"DaemonSet.apps":                        {"daemonsets", daemonset.Strategy},
		"ControllerRevision.apps":               {"controllerrevisions", controllerrevision.Strategy},
		"Job.batch":                             {"jobs", job.Strategy},
		"CronJob.batch":                         {"cronjobs", cronjob.Strategy},
		"HorizontalPodAutoscaler.autoscaling":   {"horizontalpodautoscalers", horizontalpodautoscaler.Strategy},
		"PodDisruptionBudget.policy":            {"poddisruptionbudgets", poddisruptionbudget.Strategy},
		"Ingress.networking.k8s.io":             {"ingresses", ingress.Strategy},
		"IngressClass.networking.k8s.io":        {"ingressclasses", ingressclass.Strategy},
		"NetworkPolicy.networking.k8s.io":       {"networkpolicies", networkpolicy.Strategy},
		"ServiceCIDR.networking.k8s.io":         {"servicecidrs", servicecidr.Strategy},
		"EndpointSlice.discovery.k8s.io":        {"endpointslices", endpointslice.Strategy},
		"Role.rbac.authorization.k8s.io":        {"roles", role.Strategy},
		"RoleBinding.rbac.authorization.k8s.io": {"rolebindings", rolebinding.Strategy},
		"ClusterRole.rbac.authorization.k8s.io": {"clusterroles", clusterrole.Strategy},
		"ClusterRoleBinding.rbac.authorization.k8s.io":                  {"clusterrolebindings", clusterrolebinding.Strategy},
		"StorageClass.storage.k8s.io":                                   {"storageclasses", storageclass.Strategy},
		"CSIDriver.storage.k8s.io":                                      {"csidrivers", csidriver.Strategy},
		"CSIStorageCapacity.storage.k8s.io":                             {"csistoragecapacities", csistoragecapacity.Strategy},
		"VolumeAttributesClass.storage.k8s.io":                          {"volumeattributesclasses", volumeattributesclass.Strategy},
		"PriorityClass.scheduling.k8s.io":                               {"priorityclasses", priorityclass.Strategy},
		"RuntimeClass.node.k8s.io":                                      {"runtimeclasses", runtimeclass.Strategy},
		"Lease.coordination.k8s.io":                                     {"leases", lease.Strategy},
		"CertificateSigningRequest.certificates.k8s.io":                 {"certificatesigningrequests", certificates.Strategy},
		"ClusterTrustBundle.certificates.k8s.io":                        {"clustertrustbundles", clustertrustbundle.Strategy},
		"FlowSchema.flowcontrol.apiserver.k8s.io":                       {"flowschemas", flowschema.Strategy},
		"PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io":       {"prioritylevelconfigurations", prioritylevelconfiguration.Strategy},
		"DeviceClass.resource.k8s.io":                                   {"deviceclasses", deviceclass.Strategy},
		"ResourceClaim.resource.k8s.io":                                 {"resourceclaims", resourceclaim.NewStrategy(adminNamespaces{}, nil)},
		"ResourceClaimTemplate.resource.k8s.io":                         {"resourceclaimtemplates", resourceclaimtemplate.NewStrategy(adminNamespaces{})},
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io":   {"validatingwebhookconfigurations", validatingwebhookconfiguration.Strategy},
		"MutatingWebhookConfiguration.admissionregistration.k8s.io":     {"mutatingwebhookconfigurations", mutatingwebhookconfiguration.Strategy},
		"ValidatingAdmissionPolicy.admissionregistration.k8s.io":        {"validatingadmissionpolicies", validatingadmissionpolicy.NewStrategy(nil, unused)},
		"ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": {"validatingadmissionpolicybindings", validatingadmissionpolicybinding.NewStrategy(nil, nil, unused)},
		"MutatingAdmissionPolicy.admissionregistration.k8s.io":          {"mutatingadmissionpolicies", mutatingadmissionpolicy.NewStrategy(nil, unused)},
		"MutatingAdmissionPolicyBinding.admissionregistration.k8s.io":   {"mutatingadmissionpolicybindings", mutatingadmissionpolicybinding.NewStrategy(nil, nil, unused)},
		"CustomResourceDefinition.apiextensions.k8s.io":                 {"customresourcedefinitions", withCachedValidation(customresourcedefinition.NewStrategy(scheme))},
		"APIService.apiregistration.k8s.io":                             {"apiservices", apiservice.NewStrategy(scheme)},
	}
})
