package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
)

// Replicas is a pod set while it is played.
type Replicas struct {
	*Workload
	PodSet
	Controller Controller
	// Current makes pods from the applied template, and Old hold the pods of earlier ones.
	Current *Revision
	Old     []*Revision
	// GroupOf, if set, gives the group of a pod, where a queue admits each group by itself. Nil means the pod alone.
	GroupOf func(*corev1.Pod) *PodGroup
	// Webhook, if set, does to each new pod what its operator's webhook does. The pod of a dry run is sent without that.
	Webhook func(*corev1.Pod)
	// Remark, if set, helps to explain why its pods find no room.
	Remark *Remark
	// Stated, if set, is what a queue counts in place of Count and the current template, since it does not see what an operator adds.
	Stated *StatedPods
	// Outline is nil unless its pods hold only a part of the real ones.
	Outline *Outline

	// Finishes says that its pods run to completion. Expires, that the workload is then deleted while Helm may still wait for others.
	Finishes, Expires bool
	// TakesTurns says that it finishes even with room for only one pod at a time.
	TakesTurns bool
	// Dispensable says that its workload has succeeded, whatever becomes of these pods.
	Dispensable bool
	// AwaitsOld says that it goes on only once the pods of old revisions have a node too.
	AwaitsOld bool
	// Surges says that its rollout stops no old pod before a new one is ready.
	Surges bool
	// Idle says that it makes no pod for now. If it would once resumed, GapIfResumed is what that leaves unchecked.
	Idle         bool
	GapIfResumed *cause.Gap

	// Blocked is why the controller could not create what its pods need, such as a ReplicaSet or a claim.
	Blocked []cause.Cause
	// Capped says that it wants more than MaxPods.
	Capped bool
	// PickedVictim says that it retired one pod where a real controller might have retired another.
	PickedVictim bool
}

// Remark is a note for the causes of pods that find no node, with the field behind it or "".
type Remark struct {
	cause.Note
	Field string
	// OnQuota says that it also explains a lack of quota.
	OnQuota bool
	// Only, if set, narrows the causes that it explains.
	Only func(cause.Cause) bool
}

// Explains is false for a nil remark.
func (r *Remark) Explains(c cause.Cause) bool {
	return r != nil && (c.InStage("schedule") || r.OnQuota && c.InStage("quota")) && (r.Only == nil || r.Only(c))
}

// StatedPods is a pod set as its resource states it.
type StatedPods struct {
	Template *corev1.PodTemplateSpec
	Count    int
}

// PodGroup is pods that a queue admits together, or not at all.
type PodGroup struct {
	// Name is the same for all its pods, and differs between a workload's groups and revisions.
	Name string
	// Counts are how many pods it has of each pod set.
	Counts map[*Replicas]int
}

// NewRevision has a copy of the template, with the labels that the controller adds.
func (r *Replicas) NewRevision(template *corev1.PodTemplateSpec, owner *metav1.OwnerReference, labels map[string]string) *Revision {
	template = template.DeepCopy()
	for name, value := range labels {
		metav1.SetMetaDataLabel(&template.ObjectMeta, name, value)
	}
	return &Revision{Set: r, Template: template, Owner: owner}
}

// Revisions ends with the current one.
func (r *Replicas) Revisions() []*Revision { return append(slices.Clip(r.Old), r.Current) }

// Pods are those of every revision.
func (r *Replicas) Pods() []*Pod { return append(r.OldPods(), r.Current.Pods...) }

// OldPods are those of earlier templates.
func (r *Replicas) OldPods() (pods []*Pod) {
	for _, revision := range r.Old {
		pods = append(pods, revision.Pods...)
	}
	return pods
}

// Paths turns paths in a pod into paths in the workload.
func (r *Replicas) Paths(inPod ...string) []string { return cause.Paths(r.TemplatePath, inPod...) }

// Hold keeps the set from making pods. With a gap, one pod is still tried, for what would be in its way later.
func (r *Replicas) Hold(suspended *cause.Gap) {
	r.Controller, r.Count, r.Idle, r.GapIfResumed = idle{}, 0, true, suspended
}

// Suspend holds every set of the workload, and tries one pod of each that wants any.
func (w *Workload) Suspend(gap *cause.Gap) {
	for _, set := range w.Sets {
		if set.Count > 0 {
			set.Hold(gap)
		} else {
			set.Hold(set.GapIfResumed)
		}
	}
}

type idle struct{}

func (idle) Sync()      {}
func (idle) Done() bool { return true }
