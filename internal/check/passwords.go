package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/check/fix"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/volume"
)

// passwords finds the generated passwords that a deployment replaces, although data that was set up with them stays.
type passwords struct {
	*checker
	*attempt
	claims []*unstructured.Unstructured
}

func (c *checker) replacedPasswords(a *attempt, claims []*unstructured.Unstructured) (findings []report.Finding) {
	if len(claims) == 0 {
		return nil
	}
	p := passwords{c, a, claims}
	for _, object := range p.applied() {
		if keys := p.replacedIn(object); len(keys) > 0 {
			findings = append(findings, p.finding(object, "replaces", keys))
		}
	}
	for _, old := range c.history.objects {
		if keys := p.droppedWith(old); len(keys) > 0 {
			findings = append(findings, p.finding(old, "drops", keys))
		}
	}
	return findings
}

// applied are the objects, and the hooks that run this time.
func (p passwords) applied() []rehearse.Object {
	events := []release.HookEvent{release.HookPreUpgrade, release.HookPostUpgrade}
	if p.RollbackTo > 0 {
		events = []release.HookEvent{release.HookPreRollback, release.HookPostRollback}
	} else if p.history.running == nil {
		events = []release.HookEvent{release.HookPreInstall, release.HookPostInstall}
	}
	objects := slices.Clone(p.deployment.Objects)
	for _, hook := range p.deployment.Hooks {
		if !p.Options.NoHooks && slices.ContainsFunc(hook.Events, func(event release.HookEvent) bool { return slices.Contains(events, event) }) {
			objects = append(objects, hook.Object)
		}
	}
	return objects
}

func (p passwords) replacedIn(object rehearse.Object) []string {
	ref := refOf(object)
	random := slices.ContainsFunc(p.report.Findings, func(f report.Finding) bool {
		return f.Code == "template/random" && f.Severity == report.Warning && *f.Object == *ref
	})
	var ran *unstructured.Unstructured
	if i := fix.Find(p.history.lastRan, ref); i >= 0 && !p.history.outline {
		ran = p.history.lastRan[i].Unstructured
	}
	if !volume.Is(object.Unstructured, volume.Secret) {
		if !random || ran == nil && !p.reinstalls() {
			return nil
		}
		return changedCredentials(object.Object, ran)
	}
	now, live := volume.SecretData(object.Unstructured), p.attempt.snapshot.Get(volume.Secret, p.Namespace, ref.Name)
	if live == nil && ran == nil {
		if random && p.reinstalls() {
			return slices.Sorted(maps.Keys(now))
		}
		return nil
	}
	was := p.replaceable(ran, live, now)
	if random {
		maps.DeleteFunc(now, func(key, password string) bool { return was[key] == "" || password == "" })
		if keys := volume.Generated(now, p.rendered.Values.Values); len(keys) > 0 {
			return keys
		}
		return slices.Sorted(maps.Keys(now))
	}
	if live != nil && snapshot.Redacted(live) && ran == nil {
		return nil
	}
	return volume.Generated(was, p.earlierValues())
}

// replaceable is the data that the chart stated before and that now changes. Going back to what last ran is no change.
func (p passwords) replaceable(ran, live *unstructured.Unstructured, now map[string]string) map[string]string {
	stated, was := volume.SecretData(ran), volume.SecretData(live)
	if live == nil || snapshot.Redacted(live) && ran != nil {
		was = maps.Clone(stated)
	}
	maps.DeleteFunc(was, func(key, password string) bool {
		earlier, stood := stated[key]
		later, stands := now[key]
		return password == "" || !stood && !stands || stands && (later == password || stood && later == earlier)
	})
	return was
}

// droppedWith lists the passwords that go with a Secret, if the pods that had the data read it, and no other Secret has them.
func (p passwords) droppedWith(old rehearse.Object) []string {
	if !volume.Is(old.Unstructured, volume.Secret) || volume.KeptByHelm(old.Unstructured) || fix.Find(p.objects(), refOf(old)) >= 0 {
		return nil
	}
	usedIt := func(object rehearse.Object) bool {
		return slices.ContainsFunc(volume.Names(p.claims), volume.WorkloadOf(object.Unstructured).Mounts) && readsSecret(object.Object, old.GetName())
	}
	if fix.Find(p.history.lastRan, refOf(old)) < 0 || !slices.ContainsFunc(p.history.objects, usedIt) {
		return nil
	}
	was, others := volume.SecretData(old.Unstructured), slices.Clone(p.attempt.snapshot.List(volume.Secret, p.Namespace))
	for _, object := range p.objects() {
		others = append(others, object.Unstructured)
	}
	for _, other := range others {
		if other.GetName() != old.GetName() {
			held := slices.Collect(maps.Values(volume.SecretData(other)))
			maps.DeleteFunc(was, func(_, password string) bool { return slices.Contains(held, password) })
		}
	}
	return volume.Generated(was, p.earlierValues())
}

// reinstalls reports whether an install finds the claims of an earlier release of its name.
func (p passwords) reinstalls() bool {
	return p.history.running == nil && slices.ContainsFunc(p.claims, func(claim *unstructured.Unstructured) bool { return volume.Origin(claim) == p.Release })
}

func (p passwords) earlierValues() map[string]any {
	if running := p.runningValues(); running != nil {
		return running
	}
	return p.rendered.Values.Values
}

func (p passwords) finding(object rehearse.Object, verb string, keys []string) report.Finding {
	ref := refOf(object)
	f := report.Finding{
		Code: "upgrade/password-replaced", Severity: report.Warning, LosesData: true, Claims: volume.Names(p.claims),
		Object: ref, Template: &report.Template{File: object.File},
		Message: fmt.Sprintf("this %s the generated %s of %s, while the data in %s may need the old one", verb, strings.Join(keys, ", "), ref, volume.Describe(p.claims)),
		Notes:   []string{"a database keeps the password that it was first given, and encrypted data needs its key"},
		Help:    "give the chart the present password, as a value or in a Secret of your own",
	}
	if object.File == "" {
		f.Template = nil
	}
	return f
}

// changedCredentials names the fields and environment variables that are called passwords, and that differ from before.
func changedCredentials(object map[string]any, before *unstructured.Unstructured) (names []string) {
	for path, now := range tree.Scalars(object, nil) {
		name := path.Key()
		if variable, named := path.Parent().Child("name").Get(object); named && name == "value" {
			name = tree.Text(variable)
		}
		if !values.IsCredential(values.Path{name}) || slices.Contains(path, any("metadata")) {
			continue
		}
		if before == nil {
			names = append(names, name)
		} else if was, found := path.Get(before.Object); found && !values.Equal(was, now) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func readsSecret(object map[string]any, name string) bool {
	for path, node := range tree.Scalars(object, nil) {
		if node == name && (path.Key() == "secretName" || strings.HasPrefix(path.Parent().Key(), "secret")) {
			return true
		}
	}
	return false
}

func refOf(object rehearse.Object) *report.Object {
	return &report.Object{Kind: object.GetKind(), Name: object.GetName()}
}
