package catalog

import (
	"context"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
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

func (c *Catalog) presets(ctx context.Context, registry, path, condition string, args ...any) ([]Preset, error) {
	scan := func(row db.Row) (p Preset, err error) {
		var sealed []byte
		if err := row.Scan(&p.Name, &p.Description, &sealed); err != nil {
			return p, err
		}
		plain, err := c.keys.Open(presetLabel(registry+"/"+path, p.Name), sealed)
		p.ValuesYAML = string(plain)
		return p, err
	}
	presets, err := db.All(ctx, c.db, scan, `SELECT name, description, values_sealed FROM presets WHERE registry = $1 AND chart = $2 AND `+condition,
		append([]any{registry, path}, args...)...)
	for i := 0; i < len(presets) && err == nil; i++ {
		presets[i].DefaultIn, err = db.All(ctx, c.db, db.Column[string],
			`SELECT workspace FROM default_presets WHERE registry = $1 AND chart = $2 AND preset = $3 ORDER BY workspace`, registry, path, presets[i].Name)
	}
	return presets, err
}

// PutPreset creates or replaces a preset. No running instance changes.
func (c *Catalog) PutPreset(ctx context.Context, chart string, preset Preset) (*Preset, error) {
	if err := preset.validate(); err != nil {
		return nil, err
	}
	from, path, err := c.find(ctx, chart)
	if err != nil {
		return nil, err
	}
	if _, err := from.versionsOf(ctx, path); err != nil {
		return nil, err
	}
	err = c.db.Tx(ctx, func(ctx context.Context) error {
		if _, err := c.db.Exec(ctx, `INSERT INTO presets (registry, chart, name, description, values_sealed) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (registry, chart, name) DO UPDATE SET description = excluded.description, values_sealed = excluded.values_sealed`,
			from.name, path, preset.Name, preset.Description, c.keys.Seal(presetLabel(chart, preset.Name), []byte(preset.ValuesYAML))); err != nil {
			return err
		}
		return c.makeDefault(ctx, from.name, path, preset)
	})
	if err != nil {
		return nil, err
	}
	return c.Preset(ctx, "", chart, preset.Name)
}

func (c *Catalog) makeDefault(ctx context.Context, registry, path string, preset Preset) error {
	if _, err := c.db.Exec(ctx, `DELETE FROM default_presets WHERE registry = $1 AND chart = $2 AND preset = $3`, registry, path, preset.Name); err != nil {
		return err
	}
	for _, workspace := range preset.DefaultIn {
		_, err := c.db.Exec(ctx, `INSERT INTO default_presets (workspace, registry, chart, preset) VALUES ($1, $2, $3, $4)
			ON CONFLICT (workspace, registry, chart) DO UPDATE SET preset = excluded.preset`, workspace, registry, path, preset.Name)
		if db.IsForeignKey(err) {
			return fault.Invalid.Fieldf("defaultIn", "there is no workspace %q", workspace)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DeletePreset removes a preset. No running instance changes.
func (c *Catalog) DeletePreset(ctx context.Context, chart, name string) error {
	registry, path, err := split(chart)
	if err != nil {
		return err
	}
	deleted, err := c.db.Exec(ctx, `DELETE FROM presets WHERE registry = $1 AND chart = $2 AND name = $3`, registry, path, name)
	if err == nil && deleted == 0 {
		return noSuchPreset(chart, name)
	}
	return err
}

func (p Preset) validate() error {
	_, findings := values.Parse("valuesYaml", []byte(p.ValuesYAML))
	for _, finding := range findings {
		if finding.Severity == report.Error {
			return fault.Invalid.Fieldf("valuesYaml", "%s", finding.Message)
		}
	}
	return kube.CheckName("name", p.Name)
}

func presetLabel(chart, name string) string { return "preset/" + chart + ":" + name }

func noSuchPreset(chart, name string) error {
	return fault.NotFound.Fieldf("preset", "%s has no preset %q", chart, name)
}
