package kinds

import (
	"fmt"
	"slices"
	"sync"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/described"
)

// Shipped is the registry of someone who has described no kind: the models, and Berth's own descriptions. Do not change it.
var Shipped = sync.OnceValue(func() workload.Registry { return with(All, described.Shipped()) })

// With is Shipped and more descriptions, each of which replaces an earlier one of its kind. One of a kind that has a model is left out.
func With(descriptions ...*described.Description) workload.Registry {
	return with(Shipped(), descriptions)
}

func with(registry workload.Registry, descriptions []*described.Description) workload.Registry {
	registry = slices.Clone(registry)
	for _, d := range descriptions {
		if !hasModel(d) {
			registry = append(slices.DeleteFunc(registry, func(k *workload.Kind) bool { return isAbout(d, k) }), d.Kinds()...)
		}
	}
	return registry
}

func isAbout(d *described.Description, k *workload.Kind) bool {
	return k.Group == d.Group && (k.Kind == d.Kind || k.Resource == d.Plural)
}

func hasModel(d *described.Description) bool {
	return slices.ContainsFunc(All, func(k *workload.Kind) bool { return isAbout(d, k) })
}

// Parse reads what a user has written. It refuses a description of a kind that has a model.
func Parse(data []byte) ([]*described.Description, error) {
	descriptions, err := described.Parse(data)
	if i := slices.IndexFunc(descriptions, hasModel); i >= 0 {
		return nil, fmt.Errorf("%s has a model in Berth, which a description cannot replace", descriptions[i].GroupKind())
	}
	return descriptions, err
}

// Descriptions are the texts from which FromDescriptions makes the same registry in another process.
func Descriptions(registry workload.Registry) (texts []string) {
	for _, kind := range registry {
		if !slices.Contains(Shipped(), kind) {
			texts = append(texts, kind.Description)
		}
	}
	return slices.Compact(texts)
}

// FromDescriptions is With for texts that have been accepted before.
func FromDescriptions(texts []string) (workload.Registry, error) {
	var all []*described.Description
	for _, text := range texts {
		descriptions, err := described.Parse([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("read the description of a kind: %w", err)
		}
		all = append(all, descriptions...)
	}
	return With(all...), nil
}
