// Package descriptions stores the descriptions of kinds of workload that a server's admins have written.
package descriptions

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/described"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// DescriptionContent is what an admin writes.
type DescriptionContent struct {
	YAML string `json:"yaml" doc:"One description. Everyone who can sign in can read it"`
}

// Description is one that is in use.
type Description struct {
	Name     string   `json:"name" doc:"That of the kind's CustomResourceDefinition" example:"pytorchjobs.kubeflow.org"`
	Kind     string   `json:"kind"`
	Versions []string `json:"versions"`
	Verified bool     `json:"verified" doc:"It says that it has been held against the real operator"`
	Shipped  bool     `json:"shipped" doc:"It is part of Berth, and no admin has replaced it"`
	DescriptionContent
}

// Store asks the database each time, so that every replica sees a change at once.
type Store struct {
	db *db.DB

	mu sync.Mutex
	// registry was made from documents.
	documents []string
	registry  workload.Registry
}

// New returns the store of a database.
func New(d *db.DB) *Store { return &Store{db: d, registry: kinds.Shipped()} }

// Kinds is the registry with the stored descriptions.
func (s *Store) Kinds(ctx context.Context) (workload.Registry, error) {
	documents, err := db.All(ctx, s.db, db.Column[string], `SELECT document FROM descriptions ORDER BY name`)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(documents, s.documents) {
		registry, err := kinds.FromDescriptions(documents)
		if err != nil {
			return nil, err
		}
		s.documents, s.registry = documents, registry
	}
	return s.registry, nil
}

// List gives the descriptions in use, shipped ones too, by name.
func (s *Store) List(ctx context.Context, page db.Page) (db.List[Description], error) {
	all, err := s.all(ctx)
	all = slices.DeleteFunc(all, func(d Description) bool { return d.Name <= page.After })
	return db.Cut(page, all, func(d Description) string { return d.Name }), err
}

// Get returns the description in use under a name.
func (s *Store) Get(ctx context.Context, name string) (Description, error) {
	all, err := s.all(ctx)
	if err != nil {
		return Description{}, err
	}
	if i := slices.IndexFunc(all, func(d Description) bool { return d.Name == name }); i >= 0 {
		return all[i], nil
	}
	return Description{}, fault.NotFound.Errorf("there is no description of %q", name)
}

func (s *Store) all(ctx context.Context) (all []Description, _ error) {
	stored, err := db.All(ctx, s.db, func(row db.Row) (*described.Description, error) {
		document, err := db.Column[string](row)
		if err != nil {
			return nil, err
		}
		parsed, err := described.Parse([]byte(document))
		if err != nil {
			return nil, err
		}
		return parsed[0], nil
	}, `SELECT document FROM descriptions`)
	if err != nil {
		return nil, err
	}
	for _, d := range stored {
		all = append(all, show(d, false))
	}
	for _, d := range described.Shipped() {
		if !slices.ContainsFunc(stored, d.Overlaps) {
			all = append(all, show(d, true))
		}
	}
	slices.SortFunc(all, func(a, b Description) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

func show(d *described.Description, shipped bool) Description {
	return Description{Name: d.Name(), Kind: d.Kind, Versions: d.Versions, Verified: d.Verified, Shipped: shipped, DescriptionContent: DescriptionContent{YAML: d.Text}}
}
