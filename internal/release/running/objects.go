package running

import (
	"context"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

const instanceLabel = "app.kubernetes.io/instance"

// objects are live objects or manifests, of one namespace.
type objects []*unstructured.Unstructured

// like is the one with another's kind and name, or nil.
func (all objects) like(other *unstructured.Unstructured) *unstructured.Unstructured {
	return all.named(kindOf(other), other.GetName())
}

func (all objects) named(kind schema.GroupKind, name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(all, func(o *unstructured.Unstructured) bool { return o.GetName() == name && kindOf(o) == kind }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all objects) where(chosen func(*unstructured.Unstructured) bool) objects {
	return slices.DeleteFunc(slices.Clone(all), func(object *unstructured.Unstructured) bool { return !chosen(object) })
}

// parse leaves out what it cannot read.
func parse(manifest string) (all objects) {
	declared, _ := snapshot.ParseManifest(manifest)
	for _, object := range declared {
		all = append(all, object.Unstructured)
	}
	return all
}

// inventory is what makes or holds pods in a release's namespace, at one moment.
type inventory struct {
	// all are the namespace's workloads, pods, autoscalers and ResourceClaims. own are those that Helm has made for the release.
	all, own objects
	// stated are the objects of the revisions that may have some on the cluster, newest first.
	stated objects
	// runs are those of all revisions' hooks.
	runs []hookRun
}

// hookRun is the last run of a hook, with the objects that it made.
type hookRun struct {
	helm.HookExecution
	made objects
}

// clockSkew is how far the clock of whoever ran a hook may be from the cluster's.
const clockSkew = 30 * time.Second

// ranAsHook tells a hook of the release from another release's of the same name, which is made anew by each run.
func (found *inventory) ranAsHook(kind schema.GroupKind, object metav1.Object) bool {
	created := object.GetCreationTimestamp().Time
	return slices.ContainsFunc(found.runs, func(run hookRun) bool {
		end := run.CompletedAt
		if end.Before(run.StartedAt) {
			end = run.StartedAt.Add(clockSkew)
		}
		return run.made.named(kind, object.GetName()) != nil && created.After(run.StartedAt.Add(-clockSkew)) && !created.After(end)
	})
}

func (r *Release) takeInventory(ctx context.Context) (*inventory, error) {
	found := &inventory{}
	found.stated, found.runs = r.manifests()
	// Autoscalers come first, so that none raises again what has been switched off.
	kinds := []schema.GroupVersionKind{stop.ScaledObject.WithVersion(""), stop.Autoscaler.WithVersion("")}
	for _, kind := range r.Kinds {
		kinds = append(kinds, kind.GroupVersionKind)
	}
	listed := sets.New[schema.GroupKind]()
	for _, kind := range append(kinds, stop.ResourceClaim.WithVersion("")) {
		// A described kind may have several versions.
		if listed.Has(kind.GroupKind()) {
			continue
		}
		items, err := r.list(ctx, kind)
		if err != nil {
			return nil, err
		}
		if found.all = append(found.all, items...); len(items) > 0 {
			listed.Insert(kind.GroupKind())
		}
	}
	found.own = found.all.where(func(object *unstructured.Unstructured) bool {
		return found.belongs(object, r.Name) && (r.Spare == nil || !r.Spare(object))
	})
	return found, nil
}

func (r *Release) manifests() (stated objects, runs []hookRun) {
	superseded := false
	for _, revision := range slices.Backward(r.Revisions) {
		if !superseded {
			stated = append(stated, parse(revision.Manifest)...)
		}
		superseded = superseded || revision.Info != nil && revision.Info.Status == common.StatusDeployed
		for _, hook := range revision.Hooks {
			if hook != nil {
				runs = append(runs, hookRun{hook.LastRun, parse(hook.Manifest)})
			}
		}
	}
	return stated, runs
}

// belongs goes by Helm's mark, which controllers copy to what they make, and which Helm puts on no hook.
func (found *inventory) belongs(object *unstructured.Unstructured, release string) bool {
	mark, label, controlled := workload.AppliedBy(object), object.GetLabels()[instanceLabel], metav1.GetControllerOf(object) != nil
	switch {
	case mark != "":
		return mark == release && (!controlled || found.stated.like(object) != nil)
	case controlled:
		return false
	case isHook(object):
		return label == release || label == "" && found.ranAsHook(kindOf(object), object)
	}
	// Someone has removed the mark, or has put an object of their own in the place of one that Helm could not make.
	return found.stated.like(object) != nil && slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == stop.HelmManager
	})
}

func kindOf(object *unstructured.Unstructured) schema.GroupKind {
	return object.GroupVersionKind().GroupKind()
}

func nameOf(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}

func isHook(object metav1.Object) bool { return object.GetAnnotations()[helm.HookAnnotation] != "" }

func isBuiltIn(object *unstructured.Unstructured) bool {
	return scheme.Scheme.IsGroupRegistered(kindOf(object).Group)
}

// isSpent is true of an object that has run to its end, and has nothing to free.
func isSpent(kinds workload.Registry, object *unstructured.Unstructured) bool {
	kind := kinds.Of(object)
	return kind != nil && (kind.Spent != nil && kind.Spent(object) || kind.RunsOnce && volume.Workload{Unstructured: object}.Finished())
}
