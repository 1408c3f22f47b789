package check_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/snapshot"
)

const ownedByApp = `labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: team}`

func settings(level any) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, %s}, data: {level: level-%v}}\n", ownedByApp, level)
}

func login(age any) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: login, %s}, stringData: {dsn: walrus-%v}}\n", ownedByApp, age)
}

func web(replicas, tag any) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, %s}, spec: {replicas: %v, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "app:%v"}]}}}}
`, ownedByApp, replicas, tag)
}

// Revision n has every value at n. Each case goes to the values of revision 1, by an upgrade and by a rollback.
func TestTheDiffComparesWithWhatIsApplied(t *testing.T) {
	whole := func(n any) string { return settings(n) + login(n) + web(n, n) }
	stored := func(n int, status common.Status, hooks ...*release.Hook) string {
		return recordOf(t, release.Release{
			Name: "app", Namespace: "team", Version: n, ApplyMethod: "ssa", Manifest: whole(n), Hooks: hooks, Info: &release.Info{Status: status},
			Chart: &chart.Chart{Metadata: &chart.Metadata{Name: "demo", Version: fmt.Sprint(n, ".0.0")}}, Config: map[string]any{"step": n, "dsn": fmt.Sprint("walrus-", n)},
		})
	}
	ran := stored(1, common.StatusSuperseded) + stored(4, common.StatusDeployed)
	failed := ran + stored(5, common.StatusFailed)
	failedHook := &release.Hook{Events: []release.HookEvent{release.HookPreUpgrade}, LastRun: release.HookExecution{Phase: release.HookPhaseFailed}}
	const from4, from5 = "says: Changes from revision 4:\nsays: step: 4 → 1\nsays: -  level: level-4\nhides: app:5", "says: Changes from revision 5:\nsays: step: 5 → 1\nsays: app:5\nhides: level-4"
	for name, c := range map[string]struct{ cluster, namespace, want string }{
		"wholly applied": {cluster: failed + whole(5), want: from5 + "\nsays: \"revision\":5,\"version\":\"5.0.0\""},
		"not applied":    {cluster: failed + whole(4), want: from4},
		"applied in part": {
			cluster: failed + settings(5) + login(4) + web(4, 4),
			want:    "says: revision 5, which is applied in part\nsays: \"earlierRevisions\":[4]\nsays: level-5\nsays: app:4\nhides: app:5",
		},
		"only its Secret":       {cluster: failed + settings(4) + login(5) + web(4, 4), want: "says: \"revision\":5\nsays: \"earlierRevisions\":[4]"},
		"its template put back": {cluster: failed + settings(5) + login(5) + web(5, 4), want: "says: -  replicas: 5\nsays: app:4\nhides: app:5"},
		"applied, then stopped": {cluster: failed + settings(5) + login(5) + web(0, 5), want: from5},
		"an object deleted":     {cluster: ran + login(4) + web(4, 4), want: "says: Changes from revision 4:\nsays: added ConfigMap settings"},
		"unseen":                {cluster: failed, namespace: "elsewhere", want: from5},
		"unseen, after a hook":  {cluster: ran + stored(5, common.StatusFailed, failedHook), namespace: "elsewhere", want: from4},
		"uninstalled": {
			cluster: stored(1, common.StatusSuperseded) + stored(4, common.StatusUninstalled),
			want:    "says: No revision is applied\nsays: \"nothingApplied\":true\nsays: added Deployment web\nhides: changed\nhides: →",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespace := fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", cmp.Or(c.namespace, "team"))
			cluster, err := snapshot.Parse("team", strings.NewReader(namespace+c.cluster))
			must(t, err)
			f := unpackArchive(t, txtar.Parse([]byte("-- values.yaml --\n{step: 1, dsn: walrus-1}\n-- templates/app.yaml --\n"+settings("{{ .Values.step }}")+
				strings.Replace(login(""), "walrus-", "{{ .Values.dsn }} ", 1)+web("{{ .Values.step }}", "{{ .Values.step }}"))))
			upgrade := f.request(t)
			upgrade.Cluster, upgrade.NoFix = cluster, true
			for _, request := range []check.Request{upgrade, {Release: "app", Namespace: "team", RollbackTo: 1, Cluster: cluster}} {
				result, err := check.Run(t.Context(), request)
				must(t, err)
				shown := show(t, result) + asJSON(t, result.Report.Diff)
				want := c.want + "\nhides: walrus"
				if request.Chart == nil { // With no chart to render, any value may be what changed the Secret.
					want = strings.NewReplacer("4 → 1", "(hidden)", "5 → 1", "(hidden)").Replace(want)
				}
				if parseWant(t, want).checkText(t, shown); t.Failed() {
					t.Fatal(shown)
				}
			}
		})
	}
}
