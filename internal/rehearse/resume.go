package rehearse

import (
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// Resumption decides what a resume brings back. The check and the release worker both go by it.
type Resumption struct {
	// Revision is the one that is applied, and Objects are its manifest. It is nil if there is none that can be read.
	Revision *release.Release
	Objects  []Object
	// base is the manifest of the last revision that ran, or else of the first that was applied.
	base  []Object
	kinds workload.Registry
}

// NewResumption takes a release's revisions, oldest first. Of those that failed, it passes over one that the cluster
// refused a workload of, or that ended in a hook before its objects. A pending one is someone else's.
func NewResumption(kinds workload.Registry, revisions []*release.Release, exists func(manifest *unstructured.Unstructured) bool) Resumption {
	r, whole := Resumption{kinds: kinds}, false
	for _, revision := range slices.Backward(revisions) {
		if !helmhistory.Applied(revision) || revision.Info.Status.IsPending() {
			continue
		}
		r.base, _ = snapshot.ParseManifest(revision.Manifest)
		if !whole {
			r.Revision, r.Objects = revision, r.base
			whole = !slices.ContainsFunc(r.Objects, func(o Object) bool { return r.outlastsStop(o.Unstructured) && !exists(o.Unstructured) })
		}
		if revision.Info.Status == common.StatusDeployed {
			break
		}
	}
	return r
}

func (r Resumption) outlastsStop(object *unstructured.Unstructured) bool {
	kind := r.kinds.Of(object)
	return kind != nil && !kind.RunsOnce && !kind.Finishes && kind.IgnoresStop == nil
}

// Creatable are the objects that a resume creates if they are missing. A job may have been removed because it had finished,
// and must not run again. So it is among them only if a stop has no other way than to delete it.
func (r Resumption) Creatable() (creatable []Object) {
	for _, object := range r.Objects {
		switch kind := r.kinds.Of(object.Unstructured); {
		case object.GroupVersionKind().GroupKind() == stop.ResourceClaim:
			creatable = slices.Insert(creatable, 0, object)
		case kind != nil && (!kind.Finishes || kind.IgnoresStop != nil && kind.IgnoresStop(object.Unstructured)):
			creatable = append(creatable, object)
		}
	}
	return creatable
}

// Restores is false of a hook that was cut short, of what a failed upgrade added and Berth switched off at once,
// and of what a failure has lowered to the pods that had a node.
func (r Resumption) Restores(live *unstructured.Unstructured) bool {
	if kind := r.kinds.Of(live); live.GetAnnotations()[release.HookAnnotation] != "" {
		return kind != nil && !kind.RunsOnce
	}
	settings := stop.Settings(r.kinds, live)
	return !stop.Of(live).Failed || len(settings) > 0 && stop.Holds(live, settings) && slices.ContainsFunc(r.base, func(o Object) bool {
		return o.GetName() == live.GetName() && o.GroupVersionKind().GroupKind() == live.GroupVersionKind().GroupKind()
	})
}

// resume puts the objects in the place of the live ones. It stores no revision, and does not look at the history.
func resume(p *play) {
	p.claims.survey(p, history{})
	p.noteOperators()
	for _, object := range p.resolve(true, p.Objects...) {
		p.write(p.Stamped(object), false, p.api.Replace)
	}
	p.wait()
	p.finish()
}

// conclude starts what a client-side apply has left switched off, as Berth's server does.
func (h helm) conclude(manifest *unstructured.Unstructured, applied apiserver.Result) apiserver.Result {
	if !h.Options.KeepClaims || applied.Object == nil || stop.Of(applied.Object).Empty() {
		return applied
	}
	started := applied.Object.DeepCopy()
	stop.Conclude(started, manifest)
	result := h.api.Replace(started)
	result.Causes = append(applied.Causes, cause.Failures(result.Causes)...)
	return result
}
