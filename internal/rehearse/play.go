package rehearse

import (
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
)

// play is one course of one release: the steps that every applier is made of. Where a real one stops at its
// first error it goes on, to find the independent causes.
type play struct {
	Release
	world       World
	api         *apiserver.Server
	controllers *controllers.Manager
	// preEvents and postEvents are those whose hooks the applier runs, before and after the objects.
	preEvents, postEvents []release.HookEvent

	outcome   controllers.Outcome
	claims    claims
	removed   []cause.Ref
	footprint *footprint
}

func (r rehearsal) begin(order controllers.Order) *play {
	world := r.world.fork(r.ctx, r.release.Namespace, order.Scoring)
	p := &play{Release: r.release, world: world, api: world.api, footprint: &footprint{release: r.release, before: r.world.withoutHolds()}}
	p.controllers = controllers.New(r.ctx, controllers.Config{
		API: world.api, Before: r.world.api, Scheduler: world.nodes, Kinds: world.kinds,
		Order: order, Mutate: p.Mutate, Provider: providers{p}.of,
	})
	return p
}

func (p *play) report(causes ...cause.Cause) {
	p.outcome.Causes = append(p.outcome.Causes, causes...)
}

func (p *play) live(object *unstructured.Unstructured) *unstructured.Unstructured {
	ref := cause.RefTo(object)
	return p.api.Get(ref.Kind, ref.Namespace, ref.Name)
}

// refTo identifies a manifest as the cluster would.
func (p *play) refTo(manifest *unstructured.Unstructured) cause.Ref {
	if resolved := p.api.Resolve(manifest).Object; resolved != nil {
		manifest = resolved
	}
	return cause.RefTo(manifest)
}

// refuse notes that an object was not applied, so that its absence is not reported again.
func (p *play) refuse(object *unstructured.Unstructured) {
	ref := cause.RefTo(object)
	if p.controllers.Refused(ref); ref.Namespace == "" {
		ref.Namespace = p.Namespace
		p.controllers.Refused(ref)
	}
}

// write sends one object and hands it to its controller. It reports whether the object was stored.
func (p *play) write(object *unstructured.Unstructured, hook bool, send func(*unstructured.Unstructured) apiserver.Result) bool {
	if p.controllers.Err() != nil {
		return false
	}
	if kind := p.world.kinds.Of(object); kind != nil && kind.Default != nil {
		object = object.DeepCopy()
		kind.Default(object.Object, p.live(object) != nil)
	}
	before, result := p.live(object), send(object)
	p.noteStaleDefinition(object, result.Causes)
	p.report(result.Causes...)
	if slices.ContainsFunc(result.Causes, func(c cause.Cause) bool { return c.Rule == cause.MissingNamespace }) {
		// One cause is enough for all that goes into it.
		p.api.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}})
	}
	if result.Object == nil {
		p.refuse(object)
		return false
	}
	p.controllers.Track(result.Object, before, hook)
	return true
}

// create is Helm's way with what it takes to be new: hooks, CRDs and a first install.
func (p *play) create(object *unstructured.Unstructured, serverSide, force bool) apiserver.Result {
	if serverSide {
		return p.api.Apply(object, apiserver.ApplyOptions{Manager: p.manager(), Force: force})
	}
	return p.api.Create(object)
}

// wait lets the controllers come to rest, and judges what is new since the last time.
func (p *play) wait() {
	p.controllers.Settle()
	p.outcome.Add(p.controllers.Judge())
	p.api.BeginStage(p.Namespace)
}

// finish is what follows the last hook.
func (p *play) finish() {
	p.outcome.Add(p.controllers.Judge())
	p.controllers.Autoscale(&p.outcome)
	p.takeFootprint()
	p.claims.conclude()
	p.report(p.controllers.TryLater()...)
}

func (p *play) result() *Result {
	causes := append(mergeAbsences(p.outcome.Causes), p.api.VersionNotes()...)
	if !slices.ContainsFunc(causes, cause.Cause.Fails) {
		causes = append(causes, p.controllers.Loans()...)
	}
	apiserver.NoteUnits(causes)
	return &Result{
		Outcome: cause.Outcome{Causes: causes, Gaps: p.api.Gaps()}, Summary: p.controllers.Summary(),
		Quota: p.quota(), Removed: p.removed, Claims: p.claims.carried(), footprint: p.footprint, outlook: p.outlook(),
	}
}

// quota takes from the scheduler the keys that only its extensions count.
func (p *play) quota() []cause.QuotaUse {
	uses := p.api.Quota(p.Namespace)
	for _, use := range p.world.nodes.Quota(p.Namespace) {
		if i := slices.IndexFunc(uses, func(other cause.QuotaUse) bool { return other.Quota == use.Quota && other.Resource == use.Resource }); i >= 0 {
			uses[i] = use
		} else {
			uses = append(uses, use)
		}
	}
	return uses
}
