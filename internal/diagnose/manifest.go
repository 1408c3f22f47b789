package diagnose

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/report"
)

// declared is an object of the stored manifest, or a hook that this revision has started.
type declared struct {
	*unstructured.Unstructured
	// namespace is where it is, if its kind has namespaces.
	namespace string
	object    report.Object
	file      string
	hook      *release.Hook
}

func declaredBy(stored *release.Release, namespace string) []declared {
	var all []declared
	documents := releaseutil.SplitManifests(stored.Manifest)
	keys := slices.Collect(maps.Keys(documents))
	// The keys are manifest-0, manifest-1 and so on.
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	for _, key := range keys {
		first, _, _ := strings.Cut(documents[key], "\n")
		source, _ := strings.CutPrefix(first, "# Source: ")
		all = append(all, parse(documents[key], source, namespace, nil)...)
	}
	for _, hook := range stored.Hooks {
		// A rollback inherits its hooks' last runs.
		if hook != nil && !hook.LastRun.StartedAt.IsZero() && !hook.LastRun.StartedAt.Before(stored.Info.LastDeployed) {
			all = append(all, parse(hook.Manifest, hook.Path, namespace, hook)...)
		}
	}
	return all
}

// parse yields nothing for a document that holds no object, as Helm would have applied none.
func parse(document, source, namespace string, hook *release.Hook) []declared {
	var root unstructured.Unstructured
	if yaml.Unmarshal([]byte(document), &root) != nil || root.GetKind() == "" {
		return nil
	}
	_, file, _ := strings.Cut(source, "/")
	var all []declared
	add := func(item runtime.Object) error {
		u := item.(*unstructured.Unstructured)
		d := declared{Unstructured: u, namespace: cmp.Or(u.GetNamespace(), namespace), file: file, hook: hook}
		d.object = report.Object{Kind: u.GetKind(), Name: u.GetName()}
		if d.namespace != namespace {
			d.object.Namespace = d.namespace
		}
		all = append(all, d)
		return nil
	}
	if !root.IsList() || root.EachListItem(add) != nil {
		_ = add(&root)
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

// shortestSecret keeps words such as "app" or "true" from being masked wherever they appear.
const shortestSecret = 6

// masker hides the data of the release's Secrets, which a container may well print.
func (r *revision) masker() *strings.Replacer {
	var secrets []string
	for _, d := range r.objects {
		if d.is("Secret") {
			secrets = append(secrets, secretData(d.Unstructured)...)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "[secret]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func secretData(secret *unstructured.Unstructured) []string {
	plain, _, _ := unstructured.NestedNullCoercingStringMap(secret.Object, "stringData")
	encoded, _, _ := unstructured.NestedNullCoercingStringMap(secret.Object, "data")
	all := slices.Collect(maps.Values(plain))
	for _, text := range encoded {
		data, _ := base64.StdEncoding.DecodeString(text)
		all = append(all, text, string(data))
	}
	return all
}
