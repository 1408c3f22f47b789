package check

import (
	"cmp"
	"context"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
)

// attempt is the deployment with one set of values: the user's, or those of a fix that is being tried.
type attempt struct {
	cause.Outcome
	rendered *render.Result
	release  rehearse.Release
	snapshot *snapshot.Snapshot
	// rehearsed is empty if Helm would stop before it applies anything.
	rehearsed *rehearse.Result
	// foreseen are the causes of the rehearsal alone, to which dry runs add the cluster's own answers.
	foreseen []cause.Cause

	// cited and advice go by the index of their cause.
	cited  map[int][]report.Value
	advice map[int]string
	fix    *report.Fix
	diff   *report.Diff
	// emptied is the rehearsal without other releases, if this one lacks room.
	emptied *rehearse.Result
	// want and standing are set if waiting could end every error.
	want     *room.Want
	standing cause.Standing
}

func (c *checker) newAttempt() *attempt {
	a := &attempt{
		rendered:  &render.Result{},
		release:   rehearse.Release{Namespace: c.Namespace, Applier: c.Applier, Options: c.Options, Objects: c.Manifests},
		snapshot:  c.snapshot,
		rehearsed: &rehearse.Result{},
		cited:     map[int][]report.Value{},
	}
	if c.Applier.KeepsHistory() {
		a.release.Name = c.Release
	}
	return a
}

// renderRequested makes the deployment that was asked for.
func (c *checker) renderRequested(ctx context.Context) (*attempt, error) {
	a := c.newAttempt()
	a.addFindings(c.Findings...)
	switch {
	case c.history.unreadable != nil:
		a.Add(*c.history.unreadable)
		a.rendered.Values = c.Values.Resolve(c.Values.ForHelm(), nil)
		return a, nil
	case c.Resume:
		return a, c.resume(ctx, a)
	case c.RollbackTo > 0:
		return a, c.rollback(a)
	case c.Chart == nil:
		return a, c.addControllers(ctx, a)
	case a.fails():
		a.rendered.Values = c.Values.Resolve(c.Values.ForHelm(), nil)
		return a, nil
	}
	request := c.renderRequest(c.Values)
	request.Warn = true
	return a, c.render(ctx, a, request)
}

func (c *checker) renderRequest(stack values.Stack) render.Request {
	return c.asControllerRenders(c.plainRenderRequest(stack))
}

func (c *checker) plainRenderRequest(stack values.Stack) render.Request {
	if c.apiVersions == nil {
		c.apiVersions = apiserver.APIVersions(c.snapshot)
	}
	request := render.Request{
		Release: c.Release, Namespace: c.Namespace, Revision: c.history.revisions.Next(), Upgrade: c.history.running != nil,
		Values: stack, KubeVersion: c.snapshot.Version, KubeMinor: c.snapshot.Minor, HelmVersion: c.Options.HelmVersion, APIVersions: c.apiVersions,
		PostRender: c.PostRender, SkipSchema: c.SkipSchema, SkipCRDs: c.Options.SkipCRDs, EnableDNS: c.EnableDNS,
	}
	if c.Applier.KeepsHistory() {
		request.Lookup = c.lookup
	} else {
		request.KubeVersion, request.KubeMinor = withoutSuffix(request.KubeVersion), ""
	}
	return request
}

func (c *checker) render(ctx context.Context, a *attempt, request render.Request) (err error) {
	c.lookups.unanswered, c.lookups.redacted = nil, nil
	if a.rendered, err = c.Chart.Render(ctx, request); err != nil {
		return err
	}
	if c.lookups.failure != nil {
		return c.lookups.failure
	}
	d := &a.release
	d.CRDs, d.Objects, d.RecordSize = objectsOf(a.rendered.CRDs), objectsOf(a.rendered.Objects), a.rendered.RecordSize
	for i, object := range objectsOf(a.rendered.Hooks) {
		d.Hooks = append(d.Hooks, hookOf(object, a.rendered.Hooks[i].Hook))
	}
	a.addFindings(a.rendered.Findings...)
	if !request.Probe {
		c.lookups.addDoubts(&a.Outcome)
	}
	return c.addControllers(ctx, a)
}

func objectsOf(rendered []render.Object) []rehearse.Object {
	objects := make([]rehearse.Object, len(rendered))
	for i, object := range rendered {
		objects[i] = rehearse.Object{Unstructured: &unstructured.Unstructured{Object: object.Content}, File: object.File}
	}
	return objects
}

func hookOf(object rehearse.Object, hook *release.Hook) rehearse.Hook {
	return rehearse.Hook{Object: object, Events: hook.Events, Weight: hook.Weight, DeletePolicies: hook.DeletePolicies}
}

// stopped reports whether Helm would stop before it applies anything.
func (a *attempt) stopped() bool {
	return a.fails() || a.rendered.Failed()
}

func (a *attempt) fails() bool { return slices.ContainsFunc(a.Causes, cause.Cause.Fails) }

// refTo identifies a rendered object, which is in the release's namespace unless it names another.
func (a *attempt) refTo(object rehearse.Object) cause.Ref {
	ref := cause.RefTo(object.Unstructured)
	ref.Namespace = cmp.Or(ref.Namespace, a.release.Namespace)
	return ref
}
