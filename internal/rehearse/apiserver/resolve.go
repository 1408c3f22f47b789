package apiserver

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Resolve does what a client does before it sends a manifest: it refuses a kind that is not
// served, and fills or clears the namespace. The result shares all but its metadata with the manifest.
func (s *Server) Resolve(manifest *unstructured.Unstructured) Result {
	r, resolved := s.open(manifest)
	if !r.Refused() {
		r.Object = resolved
	}
	return r.Result
}

func (s *Server) open(manifest *unstructured.Unstructured) (*request, *unstructured.Unstructured) {
	gvk := manifest.GroupVersionKind()
	r := &request{Server: s, kind: s.kind(gvk), subject: report.Object{Kind: manifest.GetKind(), Name: cmp.Or(manifest.GetName(), manifest.GetGenerateName())}}
	if r.kind == nil || gvk.Kind == "" || gvk.Version == "" {
		r.add(s.notServed(r.subject, manifest))
		return r, nil
	}
	resolved := &unstructured.Unstructured{Object: maps.Clone(manifest.Object)}
	if metadata, ok := resolved.Object["metadata"].(map[string]any); ok {
		resolved.Object["metadata"] = maps.Clone(metadata)
	}
	r.locate(manifest.GetNamespace(), manifest.GetName())
	resolved.SetNamespace(r.at.namespace)
	return r, resolved
}

func (s *Server) notServed(subject report.Object, manifest *unstructured.Unstructured) report.Finding {
	gvk := manifest.GroupVersionKind()
	f := report.Finding{
		Code:    "api/unknown-kind",
		Message: fmt.Sprintf("%s is written as %s, which the cluster does not serve", subject, manifest.GetAPIVersion()),
		Fields:  []string{"apiVersion", "kind"},
		Help:    "install the operator that defines this kind first, or turn off the part of the chart that uses it",
	}
	if gvk.Kind == "" || gvk.Version == "" {
		f.Message = fmt.Sprintf("the document named %q needs both an apiVersion and a kind", subject.Name)
		f.Help = "look for a template that trims the line break before or after them"
		return f
	}
	if span := lifetimes()[gvk]; span.removed != 0 && span.removed <= s.minor {
		f.Code = "api/removed-version"
		f.Message = fmt.Sprintf("%s is written as %s, which Kubernetes removed in 1.%d", subject, gvk.GroupVersion(), span.removed)
		f.Help = "use a newer chart, or turn off the part of the chart that makes this object"
	} else if isBuiltInGroup(gvk.Group) {
		f.Help = "check the spelling of apiVersion and kind, and the cluster's version"
	}
	if others := s.versionsOf(gvk.Kind); len(others) > 0 {
		f.Notes = []string{fmt.Sprintf("the cluster serves %s as %s", gvk.Kind, strings.Join(others, " and "))}
	}
	return f
}

func (s *Server) versionsOf(kind string) []string {
	apis := slices.Clone(APIVersions(s.snap))
	for _, crd := range s.List(snapshot.CRD, "") {
		for _, gvk := range servedBy(crd) {
			apis = append(apis, apiName(gvk))
		}
	}
	versions := sets.New[string]()
	for _, api := range apis {
		if groupVersion, ok := strings.CutSuffix(api, "/"+kind); ok {
			versions.Insert(groupVersion)
		}
	}
	return sets.List(versions)
}

// Duplicates warns of resolved manifests that name one object and differ, so that only one survives.
func Duplicates(manifests []*unstructured.Unstructured) []report.Finding {
	type identity struct {
		schema.GroupKind
		key
	}
	var findings []report.Finding
	first, reported := map[identity]*unstructured.Unstructured{}, sets.New[identity]()
	for _, manifest := range manifests {
		id := identity{manifest.GroupVersionKind().GroupKind(), key{manifest.GetNamespace(), manifest.GetName()}}
		switch {
		case first[id] == nil:
			first[id] = manifest
		case id.name != "" && !reported.Has(id) && !reflect.DeepEqual(first[id].Object, manifest.Object):
			reported.Insert(id)
			object := &report.Object{Kind: id.Kind, Name: id.name}
			findings = append(findings, report.Finding{
				Code: "api/duplicate-object", Severity: report.Warning, Object: object, Fields: []string{"metadata.name"},
				Message: fmt.Sprintf("%s is rendered more than once with different contents, and only one of them survives", object),
				Help:    "give each document a name of its own",
			})
		}
	}
	return findings
}
