package instance

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/db"
)

// UsingRegistry names the instances, as WORKSPACE/NAME, whose chart is from a registry.
func (s Records) UsingRegistry(ctx context.Context, registry string) ([]string, error) {
	return s.using(ctx, func(from source) bool { return strings.HasPrefix(from.Chart, registry+"/") })
}

// UsingPreset names the instances, as WORKSPACE/NAME, that have a chart's preset.
func (s Records) UsingPreset(ctx context.Context, chart, preset string) ([]string, error) {
	return s.using(ctx, func(from source) bool { return from == source{chart, preset} })
}

// source is the part of Content that comes from the catalog.
type source struct {
	Chart  string `json:"chart"`
	Preset string `json:"preset"`
}

// using looks at each instance's latest operation, at one that waits, and at the last one that ran, which an upgrade builds on after a failure.
func (s Records) using(ctx context.Context, uses func(source) bool) ([]string, error) {
	scan := func(row db.Row) (string, error) {
		var name, operation string
		var sealed []byte
		if err := row.Scan(&name, &operation, &sealed); err != nil {
			return "", err
		}
		var from source
		if err := s.operations.open(operation, "content", sealed, &from); err != nil || !uses(from) {
			return "", err
		}
		return name, nil
	}
	names, err := db.All(ctx, s.db, scan, `SELECT i.workspace || '/' || i.name, o.id, o.content_sealed FROM instances i JOIN operations o ON o.instance = i.id
		WHERE o.id = i.operation OR o.state = 'waiting' OR o.revision = (SELECT max(revision) FROM operations WHERE instance = i.id AND state = $1 AND revision > 0)
		ORDER BY i.workspace, i.name`, Succeeded)
	return slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" })), err
}
