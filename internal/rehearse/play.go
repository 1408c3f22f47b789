package rehearse

import (
	"context"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

// play is one course of one deployment. Unlike Helm it goes on after a refusal, to find the independent causes.
type play struct {
	Deployment
	history
	cluster *controllers.Manager
	api     *apiserver.Server
	outcome controllers.Outcome
	// quotaBefore is the use once the deployments in flight have their share.
	quotaBefore []report.QuotaUse
	// held says that this is one of those, whose pending record is its own.
	held   bool
	claims claims
	// removed are the objects that the deployment deletes.
	removed []report.Object
}

func newPlay(ctx context.Context, cluster controllers.Cluster, d Deployment, h history, order controllers.Order) *play {
	p := &play{Deployment: d, history: h, api: cluster.API, cluster: controllers.New(ctx, cluster, d.Namespace, order)}
	p.claims.play = p
	p.cluster.Mutate, p.cluster.Unwaited = d.Mutate, d.Release == "" || d.Options.NoWait
	p.cluster.Kubelet.Refused, p.cluster.Kubelet.Maker = p.cluster.WasRefused, p.maker
	return p
}

// deploy follows Helm's install, upgrade and rollback actions, and then its --wait.
func (p *play) deploy() {
	p.quotaBefore = p.quota()
	p.claims.survey()
	if p.Release == "" {
		p.applyManifests()
	} else if !p.applyRelease() {
		return
	}
	p.cluster.Settle()
	p.outcome.Add(p.cluster.Judge())
	if p.Release == "" {
		p.runHooks(release.HookPostInstall, release.HookPostUpgrade)
	} else {
		p.runHooks(p.event(release.HookPostInstall, release.HookPostUpgrade, release.HookPostRollback))
	}
	p.outcome.Add(p.cluster.Judge())
	if !p.held {
		p.claims.conclude()
		p.report(p.cluster.TryLater()...)
	}
}

func (p *play) applyRelease() bool {
	p.checkHistory()
	if p.installs() && !p.Options.SkipCRDs || !p.installs() && p.Options.UpgradeCRDs {
		p.installCRDs()
	}
	p.noteOperators()
	// Helm resolves every kind before it applies anything, so a CRD among the templates comes too late.
	objects := p.resolve(p.Objects)
	p.report(shim.Findings(p.Namespace, apiserver.Duplicates(objects))...)
	previous := p.previousObjects()
	objects, adopts := p.checkOwnership(objects, previous)
	if !p.checkNamespace() {
		return false
	}
	p.storeRecord()
	p.runHooks(p.event(release.HookPreInstall, release.HookPreUpgrade, release.HookPreRollback))
	p.applyObjects(objects, previous, adopts)
	p.removeDropped()
	return true
}

func (p *play) event(install, upgrade, rollback release.HookEvent) release.HookEvent {
	switch {
	case p.RollbackTo > 0:
		return rollback
	case p.installs():
		return install
	}
	return upgrade
}

func (p *play) report(findings ...report.Finding) {
	p.outcome.Findings = append(p.outcome.Findings, findings...)
}

func (p *play) ref(object *unstructured.Unstructured) *report.Object {
	ref := p.cluster.Ref(object.GetKind(), object.GetNamespace(), object.GetName())
	return &ref
}

func (p *play) result() *Result {
	result := &Result{Findings: append(mergeAbsences(p.outcome.Findings), shim.Findings(p.Namespace, p.api.VersionNotes())...), Unchecked: shim.Unchecked(p.Namespace, p.api.Gaps()), Quota: p.quotaUse()}
	result.Removed, result.Claims = p.removed, p.claims.carried()
	shim.NoteUnits(result.Findings)
	files := p.files()
	for i, f := range result.Findings {
		result.Findings[i].Help = withWhatGoes(f)
		if f.Template == nil && f.Object != nil && files[*f.Object] != "" {
			result.Findings[i].Template = &report.Template{File: files[*f.Object]}
		}
	}
	for _, summary := range p.cluster.Summaries() {
		result.place(summary.Placements)
		if summary.Restarts && !slices.Contains(result.Restarts, summary.Workload) {
			result.Restarts = append(result.Restarts, summary.Workload)
		}
		if summary.Sample != nil && !slices.ContainsFunc(result.Pods, func(pod Pod) bool { return pod.Origin == summary.Origin }) {
			result.Pods = append(result.Pods, Pod{Origin: summary.Origin, Pod: summary.Sample})
		}
	}
	return result
}

// place adds up the pod sets of one workload, whose summaries follow each other.
func (result *Result) place(placements []report.Placement) {
	first := len(result.Placements)
	for first > 0 && len(placements) > 0 && result.Placements[first-1].Object == placements[0].Object {
		first--
	}
	earlier := len(result.Placements)
	for _, placement := range placements {
		if i := slices.IndexFunc(result.Placements[first:earlier], func(p report.Placement) bool { return p.Node == placement.Node }); i >= 0 {
			result.Placements[first+i].Pods += placement.Pods
		} else {
			result.Placements = append(result.Placements, placement)
		}
	}
}

// rendered yields the objects and then the hooks.
func (d Deployment) rendered(yield func(Object) bool) {
	for _, object := range d.Objects {
		if !yield(object) {
			return
		}
	}
	for _, hook := range d.Hooks {
		if !yield(hook.Object) {
			return
		}
	}
}

// files holds the template of each object, with and without its namespace. Of two with one name, the first counts.
func (p *play) files() map[report.Object]string {
	files := map[report.Object]string{}
	for _, object := range slices.Backward(slices.AppendSeq(slices.Clone(p.CRDs), p.rendered)) {
		files[report.Object{Kind: object.GetKind(), Name: object.GetName()}] = object.File
		files[report.Object{Kind: object.GetKind(), Name: object.GetName(), Namespace: object.GetNamespace()}] = object.File
	}
	return files
}
