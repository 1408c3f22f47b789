package rehearse

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// runHooks runs an event's hooks, and those of any others, one at a time. Those that go on success go only once all have run.
func (p *play) runHooks(event release.HookEvent, others ...release.HookEvent) {
	if p.Options.NoHooks {
		return
	}
	if event == release.HookPreUpgrade {
		p.warnOfInstallHooks()
	}
	due := func(e release.HookEvent) bool { return e == event || slices.Contains(others, e) }
	hooks := slices.DeleteFunc(slices.Clone(p.Hooks), func(h Hook) bool { return !slices.ContainsFunc(h.Events, due) })
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.GetName(), b.GetName()))
	})
	var spent []*unstructured.Unstructured
	for _, hook := range hooks {
		for _, object := range p.resolveHook(hook) {
			first := len(p.outcome.Findings)
			if p.runHook(hook, object) && hook.deletes(release.HookSucceeded) {
				spent = append(spent, object)
			}
			p.explainEarliness(event, p.outcome.Findings[first:])
		}
	}
	for _, object := range spent {
		p.deleteHook(object)
	}
}

// resolveHook allows for a definition that the release's own pods have made by the time Helm looks the kind up.
func (p *play) resolveHook(hook Hook) []*unstructured.Unstructured {
	first := len(p.outcome.Findings)
	objects := p.resolve([]Object{hook.Object})
	for i := first; i < len(p.outcome.Findings); i++ {
		if f := &p.outcome.Findings[i]; f.Code == "api/unknown-kind" && len(p.cluster.Summaries()) > 0 && p.anyRoleWrites(snapshot.CRD.Kind) {
			f.Severity, f.Notes = report.Warning, append(f.Notes, "a workload of the release may define the kind before this hook runs")
		}
	}
	return objects
}

func (h Hook) deletes(when release.HookDeletePolicy) bool {
	return slices.Contains(h.DeletePolicies, when) || len(h.DeletePolicies) == 0 && when == release.HookBeforeHookCreation
}

func (p *play) runHook(hook Hook, object *unstructured.Unstructured) bool {
	if hook.deletes(release.HookBeforeHookCreation) {
		p.deleteHook(object)
	}
	survived := p.live(object) != nil
	if !p.write(object, true, func() apiserver.Result { return p.create(object, false) }) {
		return false
	}
	p.cluster.Settle()
	outcome := p.cluster.JudgeHook(object)
	p.outcome.Add(outcome)
	if survived && runsOnce(object) && len(errorsIn(outcome.Findings)) == 0 {
		p.report(report.Finding{
			Code: "upgrade/hook-not-rerun", Severity: report.Warning, Object: p.ref(object),
			Fields:  []string{"metadata.annotations[" + release.HookDeleteAnnotation + "]"},
			Message: fmt.Sprintf("hook %s is still there from an earlier run, so it silently does not run again", p.ref(object)),
			Help:    "add before-hook-creation to its " + release.HookDeleteAnnotation,
		})
	}
	return true
}

func runsOnce(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Job" || object.GetKind() == "Pod"
}

func (p *play) deleteHook(object *unstructured.Unstructured) {
	if id := identify(object); id.kind != snapshot.CRD {
		p.claims.hookDeletes(object)
		p.cluster.Delete(id.kind, id.namespace, id.name)
	}
}

// explainEarliness points out when a hook misses something that the chart creates only later.
func (p *play) explainEarliness(event release.HookEvent, findings []report.Finding) {
	for i, f := range findings {
		if stage := f.Code.Stage(); stage != "reference" && stage != "start" || !strings.HasPrefix(string(event), "pre-") {
			continue
		}
		for _, object := range p.Objects {
			named := object.GetKind() + " " + object.GetName()
			if strings.Contains(f.Message, named+",") || strings.Contains(f.Message, named+" does not") {
				findings[i].Notes = append(f.Notes, fmt.Sprintf("the chart creates %s, but only after its %s hooks", named, event))
				findings[i].Help = fmt.Sprintf("make %s a %s hook too, with a lower weight, or run this hook afterwards", named, event)
			}
		}
	}
}

// warnOfInstallHooks finds Jobs that an upgrade changes or adds, but that run only on install.
func (p *play) warnOfInstallHooks() {
	if p.base == nil || p.outlined {
		return
	}
	onUpgrade := func(e release.HookEvent) bool { return e == release.HookPreUpgrade || e == release.HookPostUpgrade }
	onInstall := func(e release.HookEvent) bool { return e == release.HookPreInstall || e == release.HookPostInstall }
	for _, hook := range p.Hooks {
		if !runsOnce(hook.Unstructured) || slices.ContainsFunc(hook.Events, onUpgrade) || !slices.ContainsFunc(hook.Events, onInstall) || !p.changed(hook) {
			continue
		}
		p.report(report.Finding{
			Code: "upgrade/hook-not-rerun", Severity: report.Warning, Object: p.ref(hook.Unstructured),
			Fields:  []string{"metadata.annotations[" + release.HookAnnotation + "]"},
			Message: fmt.Sprintf("hook %s has changed, but it runs only on install, so this upgrade does not run it", p.ref(hook.Unstructured)),
			Help:    "if it should run now, add pre-upgrade or post-upgrade to its " + release.HookAnnotation,
		})
	}
}

// changed looks only at what a hook runs, since labels change with every version of a chart.
func (p *play) changed(hook Hook) bool {
	work := func(object *unstructured.Unstructured) any {
		if spec, found, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec"); found {
			return spec
		}
		return object.Object["spec"]
	}
	return !slices.ContainsFunc(p.base.Hooks, func(stored *release.Hook) bool {
		objects := parseManifest(stored.Manifest)
		return len(objects) == 1 && reflect.DeepEqual(work(objects[0]), work(hook.Unstructured))
	})
}
