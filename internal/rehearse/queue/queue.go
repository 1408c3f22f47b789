// Package queue says whether Kueue admits a Job now, later or never. It follows Kueue 0.17 with its default settings.
package queue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	// Prefix begins Kueue's labels, annotations and scheduling gates.
	Prefix = snapshot.KueueGroup + "/"
	// Label hands a workload to Kueue, whose webhook then suspends it or gates its pods.
	Label = Prefix + "queue-name"
	// Default is the LocalQueue of the workloads that name none.
	Default       = "default"
	priorityLabel = Prefix + "priority-class"
	maxPodSets    = 8
)

// NameOf is the LocalQueue of a workload, or "". Without Kueue in the cluster, its label does nothing.
func NameOf(api *apiserver.Server, object metav1.Object) string {
	name := object.GetLabels()[Label]
	if name == "" && api.Get(snapshot.LocalQueue, object.GetNamespace(), Default) != nil {
		return Default
	}
	served := func(version string) bool {
		_, served := api.Mapping(snapshot.LocalQueue.WithVersion(version))
		return served
	}
	if name == "" || !slices.ContainsFunc([]string{"v1beta1", "v1beta2", "v1"}, served) {
		return ""
	}
	return name
}

// Workload is the pods that Kueue admits together.
type Workload struct {
	Object  metav1.Object
	Queue   string
	PodSets []PodSet
}

// PodSet is a number of like pods.
type PodSet struct {
	workload.PodSet
	Template *corev1.PodTemplateSpec
}

// Decision is Kueue's answer. With neither a cause nor a gap, the workload is admitted now.
type Decision struct {
	// Cause fails if the workload is never admitted, and else says that it waits.
	Cause *cause.Cause
	// Gap has only the reason why Berth cannot tell.
	Gap *cause.Gap
	// Flavors are those of each pod set, unless the workload is never admitted.
	Flavors [][]Flavor
}

// Kueue decides on workloads in turn. Each that it admits takes quota from those after it.
type Kueue struct {
	api      *apiserver.Server
	reserved map[string]amounts
}

// New starts from what the ClusterQueues report as reserved.
func New(api *apiserver.Server) *Kueue {
	return &Kueue{api: api, reserved: map[string]amounts{}}
}

// Error lets a decision other than admission end the steps that lead to one.
func (d *Decision) Error() string { return "not admitted" }

// never is a cause that no wait ends.
func never(c cause.Cause) error { return &Decision{Cause: &c} }

func unknown(reason cause.Reason, related cause.Ref, detail string) error {
	return &Decision{Gap: &cause.Gap{Reason: reason, Related: related, Detail: detail}}
}

func noModelOf(feature string) error { return unknown(cause.QueueNotModelled, cause.Ref{}, feature) }

// Admit decides on a new workload.
func (k *Kueue) Admit(w Workload) Decision {
	decision, err := k.admit(w)
	if ended, ok := errors.AsType[*Decision](err); ok {
		return *ended
	} else if err != nil {
		return Decision{Gap: &cause.Gap{Reason: cause.QueueNotModelled, Detail: fmt.Sprintf("an object that it cannot read (%v)", err)}}
	}
	return decision
}

func (k *Kueue) admit(w Workload) (Decision, error) {
	if err := w.understood(); err != nil {
		return Decision{}, err
	}
	if class := w.Object.GetLabels()[priorityLabel]; class != "" {
		if _, err := get[struct{}](k, snapshot.WorkloadPriorityClass, "", class, labelPath(priorityLabel)); err != nil {
			return Decision{}, err
		}
	}
	q, err := k.resolveQueue(w)
	if err != nil {
		return Decision{}, err
	}
	return k.assign(w, q)
}

func (w Workload) understood() error {
	if len(w.PodSets) > maxPodSets {
		return noModelOf(fmt.Sprintf("more than %d pod sets, which Kueue may refuse", maxPodSets))
	}
	marks := []map[string]string{w.Object.GetLabels(), w.Object.GetAnnotations()}
	for _, set := range w.PodSets {
		if len(set.Template.Spec.ResourceClaims) > 0 || set.Template.Spec.Resources != nil {
			return noModelOf("how Kueue counts resource claims or a pod's own resources")
		}
		marks = append(marks, set.Template.Labels, set.Template.Annotations)
	}
	for _, mark := range marks {
		for _, key := range slices.Sorted(maps.Keys(mark)) {
			if strings.HasPrefix(key, Prefix) && key != Label && key != priorityLabel && key != Prefix+"max-exec-time-seconds" {
				return noModelOf(key)
			}
		}
	}
	return nil
}

func labelPath(label string) string { return fmt.Sprintf("metadata.labels[%s]", label) }

// get reads an object without which Kueue admits nothing. The field is the workload's that leads to it.
func get[T any](k *Kueue, kind schema.GroupKind, namespace, name, field string) (*T, error) {
	if object := k.api.Get(kind, namespace, name); object != nil {
		return snapshot.As[T](object)
	}
	missing := cause.Cause{Rule: cause.QueueMissing, Related: cause.Ref{Kind: kind, Namespace: namespace, Name: name}, Fields: []string{field}}
	if !k.api.Knows(kind, namespace) {
		return nil, unknown(cause.QueueUnread, missing.Related, "")
	}
	for _, other := range k.api.List(kind, namespace) {
		if kind == snapshot.LocalQueue {
			missing = missing.With(cause.Note{Topic: cause.OtherLocalQueue, Object: cause.RefTo(other)})
		}
	}
	return nil, never(missing)
}

type localQueue struct {
	Spec struct {
		ClusterQueue string `json:"clusterQueue"`
		StopPolicy   string `json:"stopPolicy"`
	} `json:"spec"`
}

func isStopped(policy string) bool { return cmp.Or(policy, "None") != "None" }

func (k *Kueue) resolveQueue(w Workload) (*resolvedQueue, error) {
	local, err := get[localQueue](k, snapshot.LocalQueue, w.Object.GetNamespace(), w.Queue, labelPath(Label))
	if err != nil {
		return nil, err
	}
	stored, err := get[clusterQueue](k, snapshot.ClusterQueue, "", local.Spec.ClusterQueue, labelPath(Label))
	if err != nil {
		return nil, err
	}
	q := &resolvedQueue{clusterQueue: stored}
	if err := cmp.Or(k.readFlavors(q), k.checkNamespace(q, w.Object.GetNamespace()), k.readCohort(q)); err != nil {
		return nil, err
	}
	switch {
	case isStopped(local.Spec.StopPolicy) || !q.isActive():
		return nil, noModelOf("when a stopped or inactive queue resumes")
	case len(q.Spec.Checks) > 0 || len(q.Spec.ChecksStrategy.Checks) > 0:
		return nil, noModelOf("admission checks")
	case q.Spec.Fungibility.WhenCanBorrow == "TryNextFlavor" || cmp.Or(q.Spec.Fungibility.WhenCanPreempt, "TryNextFlavor") != "TryNextFlavor":
		return nil, noModelOf("its flavorFungibility")
	}
	return q, nil
}

func (k *Kueue) checkNamespace(q *resolvedQueue, name string) error {
	// A selector that is left out matches nothing.
	selector, err := metav1.LabelSelectorAsSelector(q.Spec.NamespaceSelector)
	if err != nil || selector.Empty() {
		return err
	}
	namespace := apiserver.Get[corev1.Namespace](k.api, "", name)
	if namespace == nil {
		return unknown(cause.QueueUnread, cause.Ref{Kind: snapshot.Namespace, Name: name}, "")
	}
	if selector.Matches(labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: name})) {
		return nil
	}
	return never(cause.Cause{Rule: cause.QueueSkipsNamespace, Related: q.ref(), Detail: name, Fields: []string{labelPath(Label)}})
}

func (k *Kueue) readCohort(q *resolvedQueue) error {
	if q.cohort() == "" {
		return nil
	}
	if !k.api.Knows(snapshot.ClusterQueue, "") || !k.api.Knows(snapshot.Cohort, "") {
		return unknown(cause.QueueUnread, cause.Ref{Kind: snapshot.Cohort, Name: q.cohort()}, "")
	}
	if slices.ContainsFunc(k.api.List(snapshot.Cohort, ""), func(cohort *unstructured.Unstructured) bool {
		spec, _ := cohort.Object["spec"].(map[string]any)
		return spec["parentName"] == q.cohort() || cohort.GetName() == q.cohort() && (spec["parentName"] != nil || spec["resourceGroups"] != nil)
	}) {
		return noModelOf("cohorts that have a parent, children or quota of their own")
	}
	for _, object := range k.api.List(snapshot.ClusterQueue, "") {
		switch peer, err := snapshot.As[clusterQueue](object); {
		case err != nil:
			return noModelOf("another ClusterQueue")
		case peer.Name == q.Name || peer.cohort() != q.cohort():
		case !peer.isActive():
			return noModelOf("a cohort with an inactive queue")
		default:
			q.peers = append(q.peers, peer)
		}
	}
	return nil
}
