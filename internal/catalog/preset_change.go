package catalog

import (
	"context"
	"errors"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

// Replaceable returns the preset that a new one of this name would replace, which has no version if it does not exist.
// It is an error if none may be stored so.
func (c *Catalog) Replaceable(ctx context.Context, chart, name string, when etag.Condition) (*Preset, error) {
	if err := kube.CheckName("name", name); err != nil {
		return nil, err
	}
	stored, err := c.Preset(ctx, "", chart, name)
	if errors.Is(err, fault.NotFound) {
		stored, err = &Preset{Name: name}, nil
	}
	if err != nil {
		return nil, err
	}
	return stored, stored.Meets(when)
}

// PutPreset creates or replaces a preset, which the caller has checked against its chart. No running instance changes.
func (c *Catalog) PutPreset(ctx context.Context, chart string, preset Preset, when etag.Condition) (saved *Preset, err error) {
	registry, path, err := split(chart)
	if err != nil {
		return nil, err
	}
	err = c.changing(ctx, registry, func(ctx context.Context, _ storedRegistry) error {
		stored, err := c.Replaceable(ctx, chart, preset.Name, when)
		if err != nil {
			return err
		}
		preset.noteChanges(ctx, stored.PresetContent)
		if _, err := c.db.Exec(ctx, `INSERT INTO presets (registry, chart, name, description, values_sealed, etag) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (registry, chart, name) DO UPDATE SET description = excluded.description, values_sealed = excluded.values_sealed, etag = excluded.etag`,
			registry, path, preset.Name, preset.Description, c.keys.Seal(presetLabel(chart, preset.Name), []byte(preset.ValuesYAML)), etag.New()); err != nil {
			return err
		}
		if err := c.makeDefault(ctx, registry, path, preset); err != nil {
			return err
		}
		saved, err = c.Preset(ctx, "", chart, preset.Name)
		return err
	})
	return saved, err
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
func (c *Catalog) DeletePreset(ctx context.Context, chart, name string, when etag.Condition) error {
	registry, path, err := split(chart)
	if err != nil {
		return err
	}
	return c.changing(ctx, registry, func(ctx context.Context, _ storedRegistry) error {
		stored, err := c.Preset(ctx, "", chart, name)
		if err != nil {
			return err
		}
		if err := stored.Meets(when); err != nil {
			return err
		}
		PresetContent{}.noteChanges(ctx, PresetContent{DefaultIn: stored.DefaultIn})
		_, err = c.db.Exec(ctx, `DELETE FROM presets WHERE registry = $1 AND chart = $2 AND name = $3`, registry, path, name)
		return err
	})
}

// Meets is an error unless the condition holds for the preset.
func (p Preset) Meets(when etag.Condition) error { return when.Check("preset "+p.Name, p.ETag) }
