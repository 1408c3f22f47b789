package catalog

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

func TestPresets(t *testing.T) {
	server, ca := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		must(fmt.Fprint(w, indexOfApp(map[string]string{"1.0.0": "a"})))
	})
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx, c := t.Context(), catalogIn(d)
		must(d.Exec(ctx, `INSERT INTO workspaces (name, description, lifetime_seconds, max_lifetime_seconds, created_at) VALUES ('team', '', 0, 0, $1)`, db.Now()))
		must(c.AddRegistry(ctx, NewRegistry{Name: "r", RegistrySettings: RegistrySettings{URL: server.URL, CACert: ca}}))
		for _, name := range []string{"small", "large"} {
			must(c.PutPreset(ctx, "r/app", Preset{Name: name, PresetContent: PresetContent{ValuesYAML: "size: " + name, DefaultIn: []string{"team"}}}, etag.Condition{}))
		}
		if got := must(c.Preset(ctx, "team", "r/app", "")); got.ValuesYAML != "size: large" {
			t.Errorf("the default is %+v, not the last one made so", got)
		}
		if got := must(c.Preset(ctx, "other", "r/app", "")); got != nil {
			t.Errorf("another workspace got %+v", got)
		}

		_, err := c.PutPreset(ctx, "r/app", Preset{Name: "small", PresetContent: PresetContent{ValuesYAML: "size: 2", DefaultIn: []string{"absent"}}}, etag.Condition{})
		wantError(t, err, fault.Invalid, `no workspace "absent"`)

		if err := c.DeletePreset(ctx, "r/app", "large", etag.Condition{}); err != nil {
			t.Fatal(err)
		}
		left := must(c.Presets(ctx, "r/app", db.Page{})).Items
		if len(left) != 1 || left[0].ValuesYAML != "size: small" || must(c.Preset(ctx, "team", "r/app", "")) != nil {
			t.Errorf("left: %+v", left)
		}
	})
}
