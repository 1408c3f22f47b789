package cause

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/report"
)

// Related is the admission policy, and Detail its reply.
const (
	PolicyDenied Simple = "security/policy-denied"
	PolicyWarns  Simple = "security/policy-warning"
)

// Detail is the isolated workspace.
const (
	NetworkPolicyNarrowed Simple = "security/network-narrowed"
	IngressIsolated       Simple = "security/ingress-isolated"
)

// DeviceAdminAccess has in Detail the label that its namespace lacks.
const DeviceAdminAccess Simple = "api/invalid/admin-access"

// PodSecurity is a pod that breaks a level of its Namespace, which is Related. Detail lists the checks that fail.
type PodSecurity struct {
	Level    string
	Enforced bool
}

// NotGranted is something that the workspace was not granted. Detail is the reply of Berth's own admission policy.
type NotGranted struct {
	Policy report.Code
	// Instead is the policy's remedy, and Command what an admin runs to grant the thing.
	Instead, Command string
}

// ClaimCannotGrow has the StorageClass as Related, without a name if the PersistentVolumeClaim has none.
type ClaimCannotGrow struct {
	From, To resource.Quantity
	Bound    bool
}

// OutsideLimitRange breaks a bound of a LimitRange, which is Related. The one Shortfall has that bound as Free.
type OutsideLimitRange struct {
	Bound    LimitRangeBound
	Per      corev1.LimitType
	Resource corev1.ResourceName
	// Side is the amount that breaks a minimum or a maximum: "request" or "limit".
	Side string
}

// LimitRangeBound is a kind of bound, and the code of what breaks it.
type LimitRangeBound report.Code

const (
	LimitRangeMinimum LimitRangeBound = "limits/below-minimum"
	LimitRangeMaximum LimitRangeBound = "limits/above-maximum"
	LimitRangeRatio   LimitRangeBound = "limits/ratio"
)

// Detail says what is wrong.
const (
	LimitRangeContradictory Simple = "limits/contradictory"
	DefaultsRejected        Simple = "limits/invalid-default/reply"
)

// LimitUnstated is a resource that a LimitRange, which is Related, bounds and the object does not state.
// Detail is the reply.
type LimitUnstated struct{ Resource corev1.ResourceName }

// InvalidDefault is a pod that is invalid only with the defaults of a LimitRange, which is Related.
// It has a Shortfall if a request is above the default limit.
type InvalidDefault struct {
	FieldError
	Resource corev1.ResourceName
	// Maximum is the most that the LimitRange allows a container, if the request is above that too.
	Maximum resource.Quantity
}

func (n NotGranted) Code() report.Code        { return n.Policy }
func (o OutsideLimitRange) Code() report.Code { return report.Code(o.Bound) }
func (ClaimCannotGrow) Code() report.Code     { return "upgrade/claim-resize" }
func (LimitUnstated) Code() report.Code       { return "limits/unstated" }
func (InvalidDefault) Code() report.Code      { return "limits/invalid-default" }

func (p PodSecurity) Code() report.Code {
	if p.Enforced {
		return "security/pod-security"
	}
	return "security/pod-security-warning"
}

// Object adds an Amount of the resource in Detail.
const (
	DefaultRequest  Topic = "default-request"
	DefaultLimit    Topic = "default-limit"
	RuntimeOverhead Topic = "runtime-overhead"
)

const (
	// BoundBy has the admission policy's binding as Object.
	BoundBy Topic = "bound-by"
	// TolerationAdded has the RuntimeClass as Object.
	TolerationAdded     Topic = "toleration-added"
	NarrowedOnlyByBerth Topic = "narrowed-only-by-berth"
	FromLoadBalancer    Topic = "from-load-balancer"
	FromHostNetwork     Topic = "from-host-network"
)

// These are why admission may decide otherwise in the real cluster.
const (
	PolicyParamsUnknown    Topic = "policy-params-unknown"
	PolicyReadsUser        Topic = "policy-reads-user"
	NamespaceLabelsUnknown Topic = "namespace-labels-unknown"
	PolicyIsNew            Topic = "policy-is-new"
	MayBeDefaultPriority   Topic = "may-be-default-priority"
	LimitRangesUnknown     Topic = "limit-ranges-unknown"
)
