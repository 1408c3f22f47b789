package check_test

import (
	"fmt"
	"strings"
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/snapshot"
)

func TestARollbackHidesPlainPasswords(t *testing.T) {
	const manifest = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: app, args: [--token=%[1]s-badger],
		env: [{name: LOGIN, value: %[1]s-walrus}, {name: DB_PASSWORD, value: %[1]s-otter}, {name: MODE, value: %[1]s-mode}]}]}}`
	revision := func(number int, age string, status common.Status) string {
		return recordOf(t, release.Release{
			Name: "app", Namespace: "team", Version: number, ApplyMethod: "ssa", Manifest: fmt.Sprintf(manifest, age),
			Info: &release.Info{Status: status}, Chart: &chart.Chart{Metadata: &chart.Metadata{Name: "demo"}},
			Config: map[string]any{
				"password": age + "-walrus", "mode": age + "-mode", "args": []any{"--token=" + age + "-badger"},
				"env": []any{map[string]any{"name": "DB_PASSWORD", "value": age + "-otter"}},
			},
		})
	}
	cluster, err := snapshot.Parse("team", strings.NewReader(revision(1, "old", common.StatusSuperseded)+revision(2, "new", common.StatusDeployed)))
	must(t, err)
	result, err := check.Run(t.Context(), check.Request{Release: "app", Namespace: "team", RollbackTo: 1, Cluster: cluster})
	must(t, err)
	parseWant(t, `says: mode: "new-mode" → "old-mode"
says: +      value: old-mode
says: --token=(hidden), changed
hides: walrus
hides: badger
hides: otter
`).checkText(t, show(t, result)+asJSON(t, result.Report))
}
