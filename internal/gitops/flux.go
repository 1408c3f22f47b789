package gitops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"go.yaml.in/yaml/v3"
	jsonyaml "sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
)

type helmRelease struct {
	helmv2.HelmRelease
	file *File
	// inline is spec.values, with its place in the file.
	inline yaml.Node
}

// usedFields are the only ones that are decoded. Another may hold a variable, such as ${INTERVAL}, which its type would refuse.
var usedFields = strings.Fields(`releaseName targetNamespace storageNamespace maxHistory chartRef valuesFrom postRenderers
	chart.spec.chart chart.spec.sourceRef chart.spec.valuesFiles chart.spec.ignoreMissingValuesFiles install.createNamespace upgrade.preserveValues
	install.crds install.disableHooks install.disableSchemaValidation install.disableTakeOwnership install.disableWait
	upgrade.crds upgrade.disableHooks upgrade.disableSchemaValidation upgrade.disableTakeOwnership upgrade.disableWait`)

// UnmarshalYAML implements yaml.Unmarshaler.
func (h *helmRelease) UnmarshalYAML(node *yaml.Node) error {
	var written struct {
		header `yaml:",inline"`
		Spec   struct {
			Values yaml.Node
			Chart  struct{ Spec struct{ Version string } }
		}
	}
	var object struct{ Spec map[string]any }
	if err := cmp.Or(node.Decode(&written), convert(node, &object)); err != nil {
		return err
	}
	used := map[string]any{}
	for _, field := range usedFields {
		path := strings.Split(field, ".")
		// A map on the way may be null.
		if value, found, _ := unstructured.NestedFieldNoCopy(object.Spec, path...); found {
			_ = unstructured.SetNestedField(used, value, path...) // Only maps lead there.
		}
	}
	if err := convert(used, &h.Spec); err != nil {
		return err
	}
	h.Name, h.Namespace, h.inline = written.Metadata.Name, written.Metadata.Namespace, written.Spec.Values
	h.Spec.Chart = cmp.Or(h.Spec.Chart, &helmv2.HelmChartTemplate{})
	h.Spec.Chart.Spec.Version = written.Spec.Chart.Spec.Version // Without quotes, 1.10 would become 1.1.
	return nil
}

// convert reads YAML as Kubernetes does: by JSON tags, and with yes and no for booleans.
func convert(content, into any) error {
	text, err := yaml.Marshal(content)
	if err != nil {
		return err
	}
	return jsonyaml.Unmarshal(text, into)
}

// HelmRelease reads the file's Flux HelmRelease, or the one of that name. One that names no namespace is in the given one.
func (f *File) HelmRelease(name, namespace string) (*Release, error) {
	h := &helmRelease{file: f}
	if err := f.only(helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind).GroupKind(), name, h); err != nil {
		return nil, err
	}
	h.Namespace = cmp.Or(h.Namespace, namespace)
	install, upgrade := h.GetInstall(), h.GetUpgrade()
	release := &Release{
		Name:      h.releaseName(),
		Namespace: h.GetReleaseNamespace(),
		Applier:   rehearse.Flux{UpgradeCRDs: upgrade.CRDs == helmv2.Create || upgrade.CRDs == helmv2.CreateReplace, DisableWait: install.DisableWait || upgrade.DisableWait},
		Options: rehearse.Options{
			CreateNamespace: install.CreateNamespace,
			SkipCRDs:        install.CRDs == helmv2.Skip,
			NoHooks:         install.DisableHooks && upgrade.DisableHooks,
			TakeOwnership:   !install.DisableTakeOwnership || !upgrade.DisableTakeOwnership,
			// Flux applies under a manager of its own, and forces.
			ForceConflicts: true,
			MaxHistory:     h.GetMaxHistory(),
		},
		Reuse:      values.ResetValues,
		Variables:  "${",
		SkipSchema: install.DisableSchemaValidation || upgrade.DisableSchemaValidation,
		Chart:      h.chart,
		Values:     h.values,
	}
	if upgrade.PreserveValues {
		release.Reuse = values.ReuseValues
	}
	if len(h.Spec.PostRenderers) > 0 {
		release.PostRender = h.postRender
	}
	return release, nil
}

// releaseName shortens a name that Helm would refuse, as Flux does.
func (h *helmRelease) releaseName() string {
	name := h.GetReleaseName()
	if len(name) <= 53 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:40], sum[:6])
}

// inCheckout is true of a source in which the chart is a path.
func inCheckout(kind string) bool {
	return kind == sourcev1.GitRepositoryKind || kind == sourcev1.BucketKind
}

func (h *helmRelease) chart(ctx context.Context, cluster snapshot.Source) (Chart, error) {
	spec := h.Spec.Chart.Spec
	ref := *cmp.Or(h.Spec.ChartRef, (*helmv2.CrossNamespaceSourceReference)(&spec.SourceRef))
	if inCheckout(ref.Kind) {
		return Chart{Name: "./" + spec.Chart}, nil
	}
	object, _, err := h.file.find(ctx, cluster, sourcev1.GroupVersion.String(), ref.Kind, cmp.Or(ref.Namespace, h.Namespace), ref.Name)
	// These are the fields of an OCIRepository that name a chart. A HelmRepository has the first two.
	var source struct {
		URL      string
		Insecure any
		Ref      sourcev1.OCIRepositoryRef
	}
	if err == nil && object != nil {
		err = convert(object.Object["spec"], &source)
	}
	if err != nil {
		return Chart{}, err
	}
	url := strings.TrimSuffix(source.URL, "/")
	chart := Chart{PlainHTTP: source.Insecure == true, Version: spec.Version}
	switch {
	case url == "":
		return Chart{}, fmt.Errorf("no address for the chart in %s %s: add that object to %s, or name the chart with --chart", ref.Kind, ref.Name, h.file.Name)
	case source.Ref.Digest != "":
		chart.Name = url + "@" + source.Ref.Digest
	case ref.Kind == sourcev1.OCIRepositoryKind:
		chart.Name, chart.Version = url, cmp.Or(source.Ref.SemVer, source.Ref.Tag)
	case strings.HasPrefix(url, "oci://"):
		chart.Name = url + "/" + spec.Chart
	default:
		chart.Name, chart.Repo = spec.Chart, url
	}
	return chart, nil
}
