// Package described makes a kind of workload from a short YAML document that says where its pods are.
// Unless the document has been held against the real operator, those pods are only a lower bound.
package described

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-sh/berth/internal/workload"
)

// maxEntries bounds each list of a description.
const maxEntries = 20

// Description is one document. docs/workload-kinds.md explains its fields.
type Description struct {
	Group    string   `json:"group"`
	Versions []string `json:"versions"`
	Kind     string   `json:"kind"`
	Plural   string   `json:"plural"`

	PodSets        []podSet `json:"podSets"`
	PodLabel       string   `json:"podLabel"`
	KeepsResources bool     `json:"keepsResources"`
	Kueue          bool     `json:"kueue"`
	Unless         states   `json:"unless"`

	Suspend            *state `json:"suspend"`
	Ready              states `json:"ready"`
	Succeeded          states `json:"succeeded"`
	Failed             states `json:"failed"`
	ObservedGeneration path   `json:"observedGeneration"`

	Verified bool `json:"verified"`

	// Text is the document as it was written.
	Text string `json:"-"`
}

// Name is that of the kind's CustomResourceDefinition.
func (d *Description) Name() string { return d.Plural + "." + d.Group }

// GroupKind is the kind that is described.
func (d *Description) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.Group, Kind: d.Kind}
}

// Kinds has a registration for each version.
func (d *Description) Kinds() (kinds workload.Registry) {
	for _, version := range d.Versions {
		kind := &workload.Kind{
			GroupVersionKind: d.GroupKind().WithVersion(version), Resource: d.Plural, Description: d.Text,
			PodSets: d.podSets, Makes: podMakers, OwnPods: d.ownPods, Model: d.model, Finishes: d.isJob(), Status: d.status,
		}
		if d.Suspend != nil {
			kind.Stop = []workload.Setting{d.Suspend.setting()}
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

func (d *Description) isJob() bool { return len(d.Succeeded) > 0 }

func (d *Description) validate() error {
	if err := d.validateNames(); err != nil {
		return err
	}
	if len(d.PodSets) == 0 {
		return errors.New("podSets is missing: say where the kind has its pod templates or resources")
	}
	var suspend error
	if d.Suspend != nil {
		suspend = in("suspend", d.Suspend.validateSetting())
	}
	return cmp.Or(
		each("podSets", d.PodSets, podSet.validate), each("unless", d.Unless, state.validate), suspend,
		each("ready", d.Ready, state.validate), each("succeeded", d.Succeeded, state.validate), each("failed", d.Failed, state.validate),
		in("observedGeneration", d.ObservedGeneration.validateSingle()),
	)
}

func (d *Description) validateNames() error {
	switch {
	case d.Group == "" || d.Kind == "" || d.Plural == "" || len(d.Versions) == 0:
		return errors.New("group, versions, kind and plural are all needed: copy them from the CustomResourceDefinition")
	case !strings.Contains(d.Group, ".") || scheme.Scheme.IsGroupRegistered(d.Group):
		return fmt.Errorf("group: %q is not the group of a custom resource", d.Group)
	case len(slices.Compact(slices.Sorted(slices.Values(d.Versions)))) < len(d.Versions):
		return errors.New("versions: a version is listed twice")
	}
	var label error
	if d.PodLabel != "" {
		label = invalid(d.PodLabel, validation.IsQualifiedName, "the key of a label")
	}
	return cmp.Or(
		in("group", invalid(d.Group, validation.IsDNS1123Subdomain, "an API group, such as kubeflow.org")),
		each("versions", d.Versions, func(version string) error {
			return invalid(version, validation.IsDNS1035Label, "a version, such as v1")
		}),
		in("kind", invalid(d.Kind, func(kind string) []string { return validation.IsDNS1035Label(strings.ToLower(kind)) }, "the name of a kind")),
		in("plural", invalid(d.Plural, validation.IsDNS1035Label, "a plural in lower case")),
		in("podLabel", label),
	)
}

func invalid(name string, faults func(string) []string, wanted string) error {
	if len(faults(name)) > 0 {
		return fmt.Errorf("%q is not %s", name, wanted)
	}
	return nil
}

func each[T any](field string, entries []T, validate func(T) error) error {
	if len(entries) > maxEntries {
		return fmt.Errorf("%s has %d entries, and the limit is %d", field, len(entries), maxEntries)
	}
	for i, entry := range entries {
		if err := validate(entry); err != nil {
			return fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return nil
}

func in(field string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}
