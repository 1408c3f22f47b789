package diagnose

import (
	"cmp"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	model "github.com/berth-sh/berth/internal/workload"
)

// declared is an object of the stored manifest, or a hook that this revision has started.
type declared struct {
	*unstructured.Unstructured
	// namespace is where it is, if its kind has namespaces.
	namespace string
	object    report.Object
	file      string
	hook      *release.Hook
	// registered is nil unless it is a workload.
	registered *model.Kind
}

func declaredBy(stored *release.Release, kinds model.Registry, namespace string) []declared {
	all := parse(stored.Manifest, namespace, nil)
	for _, hook := range stored.Hooks {
		// A rollback inherits its hooks' last runs.
		if hook != nil && !hook.LastRun.StartedAt.IsZero() && !hook.LastRun.StartedAt.Before(stored.Info.LastDeployed) {
			all = append(all, parse("# Source: "+hook.Path+"\n"+hook.Manifest, namespace, hook)...)
		}
	}
	for i, d := range all {
		all[i].registered = kinds.Of(d.Unstructured)
	}
	return all
}

// parse leaves out a document that holds no object, as Helm would have applied none.
func parse(manifest, namespace string, hook *release.Hook) (all []declared) {
	objects, _ := snapshot.ParseManifest(manifest)
	for _, o := range objects {
		d := declared{Unstructured: o.Unstructured, namespace: cmp.Or(o.GetNamespace(), namespace), file: o.File, hook: hook}
		d.object = report.Object{Kind: o.GetKind(), Name: o.GetName()}
		if d.namespace != namespace {
			d.object.Namespace = d.namespace
		}
		if d.object.Kind != "" {
			all = append(all, d)
		}
	}
	return all
}

// builtIn tells Kubernetes' own Service, say, from an operator's kind of the same name.
func (d declared) builtIn() bool { return scheme.Scheme.IsGroupRegistered(d.GroupVersionKind().Group) }

func (d declared) is(kind string) bool { return d.GetKind() == kind && d.builtIn() }

func (d declared) finding(code report.Code, severity report.Severity, message string) report.Finding {
	finding := report.Finding{Code: code, Severity: severity, Message: message, Object: &d.object}
	if d.file != "" {
		finding.Template = &report.Template{File: d.file}
	}
	return finding
}

// secretsOf takes in the hooks that did not run this time, since their Secrets outlast a revision.
func secretsOf(stored *release.Release, objects []declared) *conceal.Secrets {
	for _, hook := range stored.Hooks {
		if hook != nil {
			objects = slices.Concat(objects, parse(hook.Manifest, "", hook))
		}
	}
	secrets := &conceal.Secrets{}
	for _, d := range objects {
		secrets.Learn(d.Object)
	}
	return secrets
}
