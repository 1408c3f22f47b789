package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

// PresetContent is what an admin writes of a preset.
type PresetContent struct {
	Description string   `json:"description,omitempty" maxLength:"500"`
	ValuesYAML  string   `json:"valuesYaml" doc:"Everyone who can sign in can read these"`
	DefaultIn   []string `json:"defaultIn,omitempty" doc:"The workspaces that get this preset when a deployment names none"`
}

// Preset is named values for a chart, layered between its defaults and a user's values.
type Preset struct {
	Name string `json:"name"`
	PresetContent
	etag.Version
}

// Preset returns a chart's preset. With no name it returns the workspace's default, or nil if that has none.
func (c *Catalog) Preset(ctx context.Context, workspace, chart, name string) (*Preset, error) {
	registry, path, err := split(chart)
	if err != nil {
		return nil, err
	}
	if name == "" {
		err := c.db.Row(ctx, `SELECT preset FROM default_presets WHERE workspace = $1 AND registry = $2 AND chart = $3`, workspace, registry, path).Scan(&name)
		if db.IsMissing(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
	}
	presets, err := c.presets(ctx, registry, path, `name = $3`, name)
	if err != nil {
		return nil, err
	}
	if len(presets) == 0 {
		return nil, noSuchPreset(chart, name)
	}
	return &presets[0], nil
}

// Presets lists a chart's presets by name.
func (c *Catalog) Presets(ctx context.Context, chart string, page db.Page) (db.List[Preset], error) {
	registry, path, err := split(chart)
	if err != nil {
		return db.List[Preset]{}, err
	}
	presets, err := c.presets(ctx, registry, path, `name > $3 ORDER BY name LIMIT $4`, page.After, page.Fetch())
	return db.Cut(page, presets, func(p Preset) string { return p.Name }), err
}

// chartsWithPresets names those of one registry, or with no name those of all.
func (c *Catalog) chartsWithPresets(ctx context.Context, registry string) ([]Chart, error) {
	scan := func(row db.Row) (chart Chart, err error) {
		var from string
		err = row.Scan(&from, &chart.Name)
		chart.Chart = from + "/" + chart.Name
		return chart, err
	}
	return db.All(ctx, c.db, scan, `SELECT DISTINCT registry, chart FROM presets WHERE registry = $1 OR $1 = ''`, registry)
}

func (c *Catalog) presets(ctx context.Context, registry, path, condition string, args ...any) ([]Preset, error) {
	scan := func(row db.Row) (p Preset, err error) {
		var sealed []byte
		if err := row.Scan(&p.Name, &p.Description, &sealed, &p.ETag); err != nil {
			return p, err
		}
		plain, err := c.keys.Open(presetLabel(registry+"/"+path, p.Name), sealed)
		p.ValuesYAML = string(plain)
		return p, err
	}
	presets, err := db.All(ctx, c.db, scan, `SELECT name, description, values_sealed, etag FROM presets WHERE registry = $1 AND chart = $2 AND `+condition,
		append([]any{registry, path}, args...)...)
	for i := 0; i < len(presets) && err == nil; i++ {
		presets[i].DefaultIn, err = db.All(ctx, c.db, db.Column[string],
			`SELECT workspace FROM default_presets WHERE registry = $1 AND chart = $2 AND preset = $3 ORDER BY workspace`, registry, path, presets[i].Name)
		// A preset also stops being a default when another takes its place, or the workspace is deleted. Neither writes its row.
		sum := sha256.Sum256(fmt.Append(nil, presets[i].ETag, presets[i].DefaultIn))
		presets[i].ETag = etag.Quote(hex.EncodeToString(sum[:16]))
	}
	return presets, err
}

func presetLabel(chart, name string) string { return "preset/" + chart + ":" + name }

func noSuchPreset(chart, name string) error {
	return fault.NotFound.Fieldf("preset", "%s has no preset %q", chart, name)
}
