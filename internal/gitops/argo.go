package gitops

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

type application struct {
	Metadata struct{ Name string }
	Spec     struct {
		Source      *argoSource
		Sources     []*argoSource
		Destination struct{ Namespace string }
		SyncPolicy  struct {
			SyncOptions []string `yaml:"syncOptions"`
		} `yaml:"syncPolicy"`
	}
}

type argoSource struct {
	file           *File
	RepoURL        string `yaml:"repoURL"`
	TargetRevision string `yaml:"targetRevision"`
	Chart, Path    string
	Helm           *argoHelm
}

type argoHelm struct {
	ReleaseName   string   `yaml:"releaseName"`
	ValueFiles    []string `yaml:"valueFiles"`
	IgnoreMissing bool     `yaml:"ignoreMissingValueFiles"`
	Values        yaml.Node
	ValuesObject  yaml.Node `yaml:"valuesObject"`
	Parameters    []struct {
		Name, Value string
		ForceString bool `yaml:"forceString"`
	}
	FileParameters       []struct{ Name, Path string } `yaml:"fileParameters"`
	SkipCRDs             bool                          `yaml:"skipCrds"`
	SkipSchemaValidation bool                          `yaml:"skipSchemaValidation"`
	Namespace            string
	KubeVersion          string   `yaml:"kubeVersion"`
	APIVersions          []string `yaml:"apiVersions"`
}

// Application reads the file's Argo CD Application, or the one of that name. One with no destination goes to the given namespace.
func (f *File) Application(name, namespace string) (*Release, error) {
	var app application
	if err := f.only(schema.GroupKind{Group: "argoproj.io", Kind: "Application"}, name, &app); err != nil {
		return nil, err
	}
	sources := app.Spec.Sources
	if len(sources) == 0 {
		sources = []*argoSource{app.Spec.Source}
	}
	sources = slices.DeleteFunc(sources, func(s *argoSource) bool {
		return s == nil || s.Chart+s.Path == "" && !strings.HasPrefix(s.RepoURL, "oci://")
	})
	if len(sources) != 1 {
		return nil, fmt.Errorf("the Application %s has %d sources with a chart or a path, and Berth checks one chart", app.Metadata.Name, len(sources))
	}
	source := sources[0]
	source.file, source.Helm = f, cmp.Or(source.Helm, &argoHelm{})
	serverSide := "auto"
	if slices.Contains(app.Spec.SyncPolicy.SyncOptions, "ServerSideApply=true") {
		serverSide = "true"
	}
	return &Release{
		Name:      cmp.Or(source.Helm.ReleaseName, app.Metadata.Name),
		Namespace: cmp.Or(app.Spec.Destination.Namespace, namespace),
		Applier:   rehearse.ArgoCD{},
		Options: rehearse.Options{
			CreateNamespace: slices.Contains(app.Spec.SyncPolicy.SyncOptions, "CreateNamespace=true"),
			ServerSide:      serverSide,
			SkipCRDs:        source.Helm.SkipCRDs,
			SkipValidation:  slices.Contains(app.Spec.SyncPolicy.SyncOptions, "Validate=false"),
			ForceConflicts:  true,
		},
		SkipSchema: source.Helm.SkipSchemaValidation,
		Variables:  "ARGOCD_",
		Chart:      source.chart,
		Values:     source.values,
	}, nil
}

func (s *argoSource) chart(context.Context, snapshot.Source) (Chart, error) {
	switch {
	case strings.HasPrefix(s.RepoURL, "oci://") && s.Chart == "":
		return Chart{Name: s.RepoURL, Version: s.TargetRevision}, nil
	case s.Chart == "":
		if _, err := fs.Stat(s.file.checkout, path.Join(s.Path, "Chart.yaml")); err != nil {
			return Chart{}, fmt.Errorf("%s holds no Helm chart: run this at the root of the checkout, or for other sources use --manifests %[1]s", s.Path)
		}
		return Chart{Name: "./" + s.Path}, nil
	case strings.HasPrefix(s.RepoURL, "http"):
		return Chart{Name: s.Chart, Repo: s.RepoURL, Version: s.TargetRevision}, nil
	}
	return Chart{Name: "oci://" + strings.TrimPrefix(s.RepoURL, "oci://") + "/" + s.Chart, Version: s.TargetRevision}, nil
}

// values stacks as Argo CD does: files, then valuesObject or else values, then parameters.
func (s *argoSource) values(_ context.Context, _ snapshot.Source, chartFile func(string) ([]byte, error)) (*Values, error) {
	read := func(name string) ([]byte, error) {
		// $values/x and /x start at the root of a repository, which is taken to be the checkout.
		if root, rest, _ := strings.Cut(name, "/"); root == "" || strings.HasPrefix(root, "$") {
			return s.file.readFromCheckout(rest)
		}
		return chartFile(name)
	}
	v, inline := &Values{}, &s.Helm.ValuesObject
	if err := v.addFiles(s.Helm.ValueFiles, read, s.Helm.IgnoreMissing); err != nil {
		return nil, err
	}
	if inline.IsZero() {
		inline = &s.Helm.Values
	}
	if err := s.file.addInline(v, inline); err != nil {
		return nil, err
	}
	if s.Helm.Namespace+s.Helm.KubeVersion != "" || len(s.Helm.APIVersions) > 0 {
		v.Unchecked = append(v.Unchecked, report.Unchecked{What: "the Application's helm.namespace, kubeVersion and apiVersions", Why: "Berth renders for the destination as it is"})
	}
	_, err := v.edit("parameters in "+s.file.Name, func(set map[string]any) error { return s.setParameters(set, read) })
	return v, err
}

func (s *argoSource) setParameters(set map[string]any, read func(string) ([]byte, error)) error {
	for _, p := range s.Helm.Parameters {
		parse, value := strvals.ParseInto, p.Value
		if p.ForceString {
			parse = strvals.ParseIntoString
		}
		if !strings.HasPrefix(value, "{") {
			value = strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
		}
		if err := parse(p.Name+"="+value, set); err != nil {
			return fmt.Errorf("parameter %s: %w", p.Name, err)
		}
	}
	for _, p := range s.Helm.FileParameters {
		data, err := read(p.Path)
		if err == nil {
			err = strvals.ParseLiteralInto(p.Name+"="+string(data), set)
		}
		if err != nil {
			return fmt.Errorf("file parameter %s: %w", p.Name, err)
		}
	}
	return nil
}
