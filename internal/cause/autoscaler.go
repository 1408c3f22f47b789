package cause

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/report"
)

// Object is the autoscaler, and Related its target.
const (
	ScaleTargetMissing  Simple = "reference/scale-target/missing"
	ScaleTargetFixed    Simple = "reference/scale-target/not-scalable"
	ScaleTargetShared   Simple = "reference/scale-target/shared" // Detail names the other autoscaler.
	ScaleTargetAtZero   Simple = "reference/scale-target/zero"
	ReplicaBoundsDiffer Simple = "api/invalid/replica-bounds"
)

// ReplicasReset is an upgrade that lowers the replicas of a workload that an autoscaler, which is Related, scales.
type ReplicasReset struct{ From, To int }

// Reach is how far an autoscaler, which is Object, can raise its target, which is Related.
type Reach struct {
	Replicas, Maximum int
	// AtLeast says that no more replicas were tried. AtMost is then a quota's bound, or 0.
	AtLeast bool
	AtMost  int
	// Holder, a ResourceQuota or the nodes, has no more of Resources. Without one, Because is what ends it.
	Holder    Ref
	Resources []corev1.ResourceName
	Because   *Cause
	// Unsure says that some of what the further pods meet could not be checked.
	Unsure bool
}

func (ReplicasReset) Code() report.Code { return "upgrade/replicas-reset" }
func (Reach) Code() report.Code         { return "quota/autoscaler-reach" }

// Object is the autoscaler.
const (
	// These have the replicas as Amount: those to which it raises its target, or those that the target has.
	AutoscalerRaises Topic = "autoscaler-raises"
	AutoscalerHolds  Topic = "autoscaler-holds"
	AutoscalerOwns   Topic = "autoscaler-owns"
	OnlyOnDemand     Topic = "only-on-demand"
)

const OperatorMayCreateTarget Topic = "operator-may-create-target"

// Scaling has the autoscaler as Object, and ScalingNotModelled its target as Related.
const (
	Scaling            Part   = "scaling"
	ScalingNotModelled Reason = "scaling-not-modelled"
)
