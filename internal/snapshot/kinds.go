package snapshot

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The kinds that this package treats specially.
var (
	Node               = schema.GroupKind{Kind: "Node"}
	Pod                = schema.GroupKind{Kind: "Pod"}
	Namespace          = schema.GroupKind{Kind: "Namespace"}
	Secret             = schema.GroupKind{Kind: "Secret"}
	ConfigMap          = schema.GroupKind{Kind: "ConfigMap"}
	Service            = schema.GroupKind{Kind: "Service"}
	ServiceAccount     = schema.GroupKind{Kind: "ServiceAccount"}
	Role               = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "Role"}
	ClusterRole        = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	ClusterRoleBinding = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}
	PriorityClass      = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	CRD                = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// KueueGroup is the API group of Kueue.
const KueueGroup = "kueue.x-k8s.io"

// The kinds that decide whether Kueue admits a workload.
var (
	LocalQueue            = schema.GroupKind{Group: KueueGroup, Kind: "LocalQueue"}
	ClusterQueue          = schema.GroupKind{Group: KueueGroup, Kind: "ClusterQueue"}
	Cohort                = schema.GroupKind{Group: KueueGroup, Kind: "Cohort"}
	ResourceFlavor        = schema.GroupKind{Group: KueueGroup, Kind: "ResourceFlavor"}
	WorkloadPriorityClass = schema.GroupKind{Group: KueueGroup, Kind: "WorkloadPriorityClass"}
)

// clusterKinds are read for every check, across the cluster, besides nodes and pods.
// Services are among them because node ports are shared by all namespaces.
var clusterKinds = parseKinds(`
	Namespace Service PersistentVolume ServiceCIDR.networking.k8s.io
	PriorityClass.scheduling.k8s.io RuntimeClass.node.k8s.io IngressClass.networking.k8s.io DeviceClass.resource.k8s.io
	StorageClass.storage.k8s.io
	ClusterQueue.kueue.x-k8s.io Cohort.kueue.x-k8s.io ResourceFlavor.kueue.x-k8s.io WorkloadPriorityClass.kueue.x-k8s.io
	ValidatingAdmissionPolicy.admissionregistration.k8s.io ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io
	MutatingAdmissionPolicy.admissionregistration.k8s.io MutatingAdmissionPolicyBinding.admissionregistration.k8s.io
	ValidatingWebhookConfiguration.admissionregistration.k8s.io MutatingWebhookConfiguration.admissionregistration.k8s.io`)

// namespaceKinds are read for every check, in the release's namespace.
var namespaceKinds = parseKinds(`
	Pod Service Secret ConfigMap ServiceAccount ResourceQuota LimitRange PersistentVolumeClaim
	Deployment.apps ReplicaSet.apps StatefulSet.apps DaemonSet.apps ControllerRevision.apps Job.batch LocalQueue.kueue.x-k8s.io`)

// clusterWide lets a hand-written manifest leave out its namespace, as kubectl allows.
var clusterWide = sets.New(strings.Fields(`
	Node Namespace PersistentVolume ClusterRole ClusterRoleBinding CustomResourceDefinition APIService
	PriorityClass RuntimeClass IngressClass IPAddress ServiceCIDR DeviceClass ResourceSlice
	ClusterQueue Cohort ResourceFlavor WorkloadPriorityClass
	StorageClass CSIDriver CSINode VolumeAttachment VolumeAttributesClass
	ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding
	ValidatingWebhookConfiguration MutatingWebhookConfiguration
	CertificateSigningRequest ClusterTrustBundle FlowSchema PriorityLevelConfiguration`)...)

func parseKinds(names string) []schema.GroupKind {
	var kinds []schema.GroupKind
	for name := range strings.FieldsSeq(names) {
		kinds = append(kinds, schema.ParseGroupKind(name))
	}
	return kinds
}

func compareKinds(a, b schema.GroupKind) int {
	return strings.Compare(a.String(), b.String())
}
