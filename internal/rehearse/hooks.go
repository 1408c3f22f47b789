package rehearse

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

const hookField = "metadata.annotations[" + release.HookAnnotation + "]"

// RunsOn reports whether the hook runs on any of the events.
func (h Hook) RunsOn(events ...release.HookEvent) bool {
	return slices.ContainsFunc(h.Events, func(event release.HookEvent) bool { return slices.Contains(events, event) })
}

func (h Hook) deletes(when release.HookDeletePolicy) bool {
	return slices.Contains(h.DeletePolicies, when) || len(h.DeletePolicies) == 0 && when == release.HookBeforeHookCreation
}

// runHooks runs those of some events, one at a time. Those that go on success go only once all have run.
func (p *play) runHooks(events []release.HookEvent, create func(*unstructured.Unstructured) apiserver.Result) {
	hooks := slices.DeleteFunc(slices.Clone(p.Hooks), func(h Hook) bool { return !h.RunsOn(events...) })
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.GetName(), b.GetName()))
	})
	var spent []*unstructured.Unstructured
	for _, hook := range hooks {
		for _, object := range p.resolveHook(hook) {
			first := len(p.outcome.Causes)
			if p.runHook(hook, object, create) && hook.deletes(release.HookSucceeded) {
				spent = append(spent, object)
			}
			if slices.Equal(events, p.preEvents) {
				p.noteEarliness(events[0], p.outcome.Causes[first:])
			}
		}
	}
	for _, object := range spent {
		p.deleteHook(object)
	}
}

// resolveHook allows for a definition that the release's own pods have made by the time Helm looks the kind up.
func (p *play) resolveHook(hook Hook) []*unstructured.Unstructured {
	first := len(p.outcome.Causes)
	objects := p.resolve(true, hook.Object)
	for i, c := range p.outcome.Causes[first:] {
		if c.Rule == cause.UnknownKind && p.controllers.Started() && (providers{p}).anyRoleWrites(snapshot.CRD) {
			p.outcome.Causes[first+i] = c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.WorkloadMayDefineKind}})
		}
	}
	return objects
}

func (p *play) runHook(hook Hook, object *unstructured.Unstructured, create func(*unstructured.Unstructured) apiserver.Result) bool {
	if hook.deletes(release.HookBeforeHookCreation) {
		p.deleteHook(object)
	}
	survived := p.live(object) != nil
	if !p.write(object, true, create) {
		return false
	}
	p.controllers.Settle()
	outcome := p.controllers.JudgeHook(cause.RefTo(object))
	p.outcome.Add(outcome)
	if survived && p.runsOnce(object) && len(cause.Failures(outcome.Causes)) == 0 {
		p.report(cause.Cause{
			Rule: cause.HookLeftOver, Effect: cause.Degrades, Object: cause.RefTo(object), Fields: []string{"metadata.annotations[" + release.HookDeleteAnnotation + "]"},
		})
	}
	return true
}

func (p *play) runsOnce(object *unstructured.Unstructured) bool {
	kind := p.world.kinds.Of(object)
	return kind != nil && kind.RunsOnce
}

func (p *play) deleteHook(object *unstructured.Unstructured) {
	if ref := cause.RefTo(object); ref.Kind != snapshot.CRD {
		p.claims.hookDeletes(object)
		p.controllers.Delete(ref)
	}
}

// noteEarliness points out when a hook misses something that the chart creates only later.
func (p *play) noteEarliness(event release.HookEvent, causes []cause.Cause) {
	for i, c := range causes {
		absent := c.Code() == (cause.MissingKey{}).Code() || p.api.Get(c.Related.Kind, c.Related.Namespace, c.Related.Name) == nil
		if c.InStage("reference", "start") && absent && slices.ContainsFunc(manifests(p.Objects...), c.Related.Names) {
			causes[i] = c.With(cause.Note{Topic: cause.CreatedAfterHooks, Object: c.Related, Detail: event.String()})
		}
	}
}

// warnOfInstallHooks finds Jobs that an upgrade changes or adds, but that run only on install.
func (h helm) warnOfInstallHooks() {
	if !slices.Contains(h.preEvents, release.HookPreUpgrade) || h.base == nil || h.outlined {
		return
	}
	for _, hook := range h.Hooks {
		installOnly := hook.RunsOn(release.HookPreInstall, release.HookPostInstall) && !hook.RunsOn(release.HookPreUpgrade, release.HookPostUpgrade)
		if installOnly && h.runsOnce(hook.Unstructured) && h.changed(hook) {
			h.report(cause.Cause{Rule: cause.InstallHookChanged, Effect: cause.Degrades, Object: h.refTo(hook.Unstructured), Fields: []string{hookField}})
		}
	}
}

// changed looks only at what a hook runs, since labels change with every version of a chart.
func (h helm) changed(hook Hook) bool {
	return !slices.ContainsFunc(h.base.Hooks, func(stored *release.Hook) bool {
		objects := parseManifest(stored.Manifest)
		return len(objects) == 1 && reflect.DeepEqual(h.podSpecs(objects[0]), h.podSpecs(hook.Unstructured))
	})
}

// podSpecs are those that a manifest holds.
func (p *play) podSpecs(object *unstructured.Unstructured) (specs []map[string]any) {
	for _, set := range p.world.kinds.PodSets(object) {
		spec, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(set.SpecPath(), ".")...)
		fields, _ := spec.(map[string]any)
		specs = append(specs, fields)
	}
	return specs
}
