// Package gitops reads the release that a Flux HelmRelease or an Argo CD Application describes.
package gitops

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/textfile"
	"github.com/berth-sh/berth/internal/values"
)

// Release is what a controller would deploy, as far as its file tells.
type Release struct {
	Name, Namespace string
	Applier         rehearse.Applier
	Options         rehearse.Options
	Reuse           values.Reuse
	SkipSchema      bool
	// Variables marks a value in which the controller may replace a variable.
	Variables  string
	PostRender func(manifests []byte) ([]byte, error)

	// Chart finds the chart. The source that names it may be in the cluster.
	Chart func(context.Context, snapshot.Source) (Chart, error)
	// Values gathers the values. chartFile reads a file that is part of the chart.
	Values func(ctx context.Context, cluster snapshot.Source, chartFile func(name string) ([]byte, error)) (*Values, error)
}

// Chart is a chart as Helm's command line names it: CHART, --repo and --version.
type Chart struct {
	Name, Repo, Version string
	PlainHTTP           bool
}

// Values are a release's layers, and what reading them brought up.
type Values struct {
	Stack     values.Stack
	Findings  []report.Finding
	Unchecked []report.Unchecked
	// Secret holds the layers that came out of Secrets.
	Secret []map[string]any
}

func (v *Values) addFile(name string, data []byte) *values.Layer {
	layer, findings := values.Parse(name, data)
	v.Stack, v.Findings = v.Stack.With(layer), append(v.Findings, findings...)
	return layer
}

// edit adds a layer of what change does to the values so far. Like --set, it can reach into their lists.
func (v *Values) edit(name string, change func(map[string]any) error) (*values.Layer, error) {
	below, edited, changed := v.Stack.Stored(), v.Stack.Stored(), map[string]any{}
	if err := change(edited); err != nil {
		return nil, err
	}
	for path, value := range values.Settings(edited) {
		if old, had := path.Get(below); !had || !values.Equal(old, value) {
			changed = path.With(changed, value)
		}
	}
	layer := values.NewLayer(name, changed)
	v.Stack = v.Stack.With(layer)
	return layer, nil
}

// File is a YAML file with the controller's object in it, and perhaps those that it refers to.
type File struct {
	Name      string
	checkout  fs.FS
	lines     []string
	documents []*yaml.Node
}

// Read parses a file. Its paths into a Git repository are looked for in checkout.
func Read(checkout fs.FS, name string, data []byte) (*File, error) {
	text, err := textfile.DecodeYAML("the file", data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	documents, err := textfile.Documents(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &File{Name: name, checkout: checkout, lines: strings.Split(string(text), "\n"), documents: documents}, nil
}

func (f *File) readFromCheckout(name string) ([]byte, error) {
	return fs.ReadFile(f.checkout, path.Clean(name))
}

type header struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name, Namespace string }
}

// is takes the word of a document that leaves out its apiVersion.
func (h header) is(kind schema.GroupKind) bool {
	return h.Kind == kind.Kind && (h.APIVersion == "" || schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).Group == kind.Group)
}

// only decodes the one object of a kind, or the one of that name, into out.
func (f *File) only(kind schema.GroupKind, name string, out any) error {
	var found []*yaml.Node
	var names []string
	for _, document := range f.documents {
		var h header
		if document.Decode(&h) == nil && h.is(kind) && (name == "" || name == h.Metadata.Name) {
			found, names = append(found, document), append(names, h.Metadata.Name)
		}
	}
	switch {
	case len(found) == 0:
		return fmt.Errorf("%s holds no %s", f.Name, strings.TrimSpace(kind.Kind+" "+name))
	case len(found) > 1:
		return fmt.Errorf("%s holds more than one %s: name one of %s", f.Name, kind.Kind, strings.Join(names, ", "))
	}
	if err := found[0].Decode(out); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// find looks in the file, then in the cluster. The object is nil if it is in neither.
func (f *File) find(ctx context.Context, cluster snapshot.Source, apiVersion, kind, namespace, name string) (object *unstructured.Unstructured, known bool, err error) {
	for _, document := range f.documents {
		var h header
		if document.Decode(&h) == nil && h.is(schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()) && h.Metadata.Name == name && (h.Metadata.Namespace == "" || h.Metadata.Namespace == namespace) {
			object = &unstructured.Unstructured{}
			return object, true, document.Decode(&object.Object)
		}
	}
	content, known, err := cluster.Lookup(ctx, apiVersion, kind, namespace, name)
	if err != nil || len(content) == 0 {
		return nil, known, err
	}
	return &unstructured.Unstructured{Object: content}, true, nil
}
