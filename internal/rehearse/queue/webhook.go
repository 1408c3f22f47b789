package queue

import (
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

var (
	jobKind             = schema.GroupKind{Group: "batch", Kind: "Job"}
	jobSetKind          = schema.GroupKind{Group: "jobset.x-k8s.io", Kind: "JobSet"}
	deploymentKind      = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	statefulSetKind     = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	leaderWorkerSetKind = schema.GroupKind{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"}
)

// GatesPodsOf is true of the kinds that Kueue admits through their pods.
func GatesPodsOf(kind schema.GroupKind) bool {
	return kind == deploymentKind || kind == statefulSetKind || kind == leaderWorkerSetKind
}

// Manages is true of the kinds whose queue Berth can follow.
func Manages(kind schema.GroupKind) bool {
	return GatesPodsOf(kind) || kind == jobKind || kind == jobSetKind || kind == snapshot.Pod || raySpecs[kind] != ""
}

// review is an object on its way through Kueue's webhooks.
type review struct {
	kind           schema.GroupKind
	object, before *unstructured.Unstructured
	causes         []cause.Cause
	// labelled says that the object came with its queue's label.
	labelled bool
}

// Review plays Kueue's webhooks on an object of a kind that it manages, which replaces before or is new.
// It returns the object as they leave it, with its LocalQueue or "", or else why they refuse it.
func Review(api *apiserver.Server, object, before *unstructured.Unstructured) (_ *unstructured.Unstructured, queue string, refusals []cause.Cause) {
	r := &review{kind: cause.RefTo(object).Kind, object: object, before: before, labelled: object.GetLabels()[Label] != ""}
	if GatesPodsOf(r.kind) {
		if stored := podByPod(api, object, before); stored != nil {
			return stored, "", nil
		}
	}
	// Only the kinds with gated pods get the default queue when they are updated.
	if before == nil || GatesPodsOf(r.kind) || object.GetLabels()[Label] != "" {
		queue = NameOf(api, object)
	}
	if queue == "" && (before == nil || before.GetLabels()[Label] == "" || NameOf(api, before) == "") {
		return object, "", nil
	}
	if queue != "" {
		r.mutate(queue)
		r.checkNew(queue)
	}
	if before != nil {
		r.checkUpdate(queue)
	}
	return r.object, queue, r.causes
}

// mutate marks the pod templates of Deployments and StatefulSets, so that a change of queue or priority replaces the pods.
func (r *review) mutate(queue string) {
	original := r.object
	r.object = original.DeepCopy()
	r.object.SetLabels(labels.Merge(r.object.GetLabels(), labels.Set{Label: queue}))
	mark := func(part, key, value string) {
		if value != "" {
			_ = unstructured.SetNestedField(r.object.Object, value, "spec", "template", "metadata", part, key) // The API server has validated the template.
		}
	}
	switch r.kind {
	case deploymentKind:
		mark("annotations", Prefix+"pod-suspending-parent", "deployment")
		mark("labels", Prefix+"managed", "true")
		mark("labels", Label, queue)
		mark("labels", priorityLabel, r.object.GetLabels()[priorityLabel])
	case statefulSetKind:
		mark("annotations", Prefix+"pod-suspending-parent", "statefulset")
	}
	if equality.Semantic.DeepEqual(r.object.Object, original.Object) {
		r.object = original
	}
}

func (r *review) refuseIf(refused bool, rule cause.Simple, field string) {
	if refused {
		r.causes = append(r.causes, cause.Cause{Rule: rule, Fields: []string{field}})
	}
}

func (r *review) checkNew(queue string) {
	r.refuseIf(len(validation.IsDNS1123Subdomain(queue)) > 0, cause.QueueNameInvalid, labelPath(Label))
	if text, stated := r.object.GetLabels()[Prefix+"max-exec-time-seconds"]; stated && !GatesPodsOf(r.kind) {
		seconds, err := strconv.Atoi(text)
		r.refuseIf(err != nil || seconds <= 0, cause.QueueTimeLimitInvalid, labelPath(Prefix+"max-exec-time-seconds"))
	}
	if raySpecs[r.kind] != "" {
		r.checkRay()
	}
	text, stated := r.object.GetAnnotations()[minParallelism]
	if r.kind == jobKind && stated && (r.before == nil || r.before.GetAnnotations()[minParallelism] != text) {
		least, err := strconv.ParseInt(text, 10, 32)
		pods, _ := valueAt(r.object, "spec.parallelism").(int64)
		if completions, has := valueAt(r.object, "spec.completions").(int64); has {
			pods = min(pods, completions)
		}
		r.refuseIf(err != nil || least <= 0 || least >= pods, cause.QueueMinimumInvalid, "metadata.annotations["+minParallelism+"]")
	}
}
