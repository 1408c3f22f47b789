package gitops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
)

type helmRelease struct {
	file     *File
	Metadata struct{ Name, Namespace string }
	Spec     struct {
		ReleaseName      string `yaml:"releaseName"`
		TargetNamespace  string `yaml:"targetNamespace"`
		StorageNamespace string `yaml:"storageNamespace"`
		MaxHistory       *int   `yaml:"maxHistory"`
		Chart            struct {
			Spec struct {
				Chart, Version string
				SourceRef      sourceRef `yaml:"sourceRef"`
				ValuesFiles    []string  `yaml:"valuesFiles"`
				IgnoreMissing  bool      `yaml:"ignoreMissingValuesFiles"`
			}
		}
		ChartRef         *sourceRef `yaml:"chartRef"`
		Install, Upgrade fluxAction
		Values           yaml.Node
		ValuesFrom       []valuesRef                          `yaml:"valuesFrom"`
		PostRenderers    []struct{ Kustomize map[string]any } `yaml:"postRenderers"`
	}
}

type sourceRef struct{ Kind, Name, Namespace string }

type fluxAction struct {
	CreateNamespace         bool   `yaml:"createNamespace"`
	CRDs                    string `yaml:"crds"`
	DisableHooks            bool   `yaml:"disableHooks"`
	DisableSchemaValidation bool   `yaml:"disableSchemaValidation"`
	DisableTakeOwnership    bool   `yaml:"disableTakeOwnership"`
	DisableWait             bool   `yaml:"disableWait"`
	PreserveValues          bool   `yaml:"preserveValues"`
}

// HelmRelease reads the file's Flux HelmRelease, or the one of that name. One that names no namespace is in the given one.
func (f *File) HelmRelease(name, namespace string) (*Release, error) {
	h := &helmRelease{file: f}
	if err := f.only("HelmRelease", name, h); err != nil {
		return nil, err
	}
	h.Metadata.Namespace = cmp.Or(h.Metadata.Namespace, namespace)
	install, upgrade := h.Spec.Install, h.Spec.Upgrade
	release := &Release{
		Name:      h.releaseName(),
		Namespace: cmp.Or(h.Spec.TargetNamespace, h.Metadata.Namespace),
		Options: rehearse.Options{
			CreateNamespace: install.CreateNamespace,
			SkipCRDs:        install.CRDs == "Skip",
			UpgradeCRDs:     strings.HasPrefix(upgrade.CRDs, "Create"),
			NoHooks:         install.DisableHooks && upgrade.DisableHooks,
			NoWait:          install.DisableWait || upgrade.DisableWait,
			TakeOwnership:   !install.DisableTakeOwnership || !upgrade.DisableTakeOwnership,
			// Flux applies under a manager of its own, and forces.
			ForceConflicts: true,
			MaxHistory:     *cmp.Or(h.Spec.MaxHistory, new(5)),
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
	name := cmp.Or(h.Spec.ReleaseName, strings.TrimPrefix(h.Spec.TargetNamespace+"-"+h.Metadata.Name, "-"))
	if len(name) <= 53 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:40], sum[:6])
}

func (h *helmRelease) chart(ctx context.Context, cluster snapshot.Source) (Chart, error) {
	spec := h.Spec.Chart.Spec
	ref := *cmp.Or(h.Spec.ChartRef, &spec.SourceRef)
	if ref.Kind == "GitRepository" || ref.Kind == "Bucket" {
		return Chart{Name: "./" + spec.Chart}, nil // a path in the checkout
	}
	source, _, err := h.file.find(ctx, cluster, "source.toolkit.fluxcd.io/v1", ref.Kind, cmp.Or(ref.Namespace, h.Metadata.Namespace), ref.Name)
	if err != nil {
		return Chart{}, err
	}
	if source == nil || text(source, "spec", "url") == "" {
		return Chart{}, fmt.Errorf("no address for the chart in %s %s: add that object to %s, or name the chart with --chart", ref.Kind, ref.Name, h.file.Name)
	}
	url := strings.TrimSuffix(text(source, "spec", "url"), "/")
	insecure, _ := values.Path{"spec", "insecure"}.Get(source.Object)
	chart := Chart{Name: spec.Chart, Repo: url, Version: spec.Version, PlainHTTP: insecure == true}
	if digest := text(source, "spec", "ref", "digest"); digest != "" {
		chart.Name, chart.Repo = url+"@"+digest, ""
	} else if ref.Kind == "OCIRepository" {
		chart.Name, chart.Repo = url, ""
		chart.Version = cmp.Or(text(source, "spec", "ref", "semver"), text(source, "spec", "ref", "tag"))
	} else if strings.HasPrefix(url, "oci://") {
		chart.Name, chart.Repo = url+"/"+spec.Chart, ""
	}
	return chart, nil
}
