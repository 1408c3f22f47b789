package render

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/berth-sh/berth/internal/values"
)

// busy is a chart that uses most of what Helm offers.
var busy = files{
	"Chart.yaml": chartYAML("demo") + `dependencies:
- {name: db, version: 1.0.0, alias: first, import-values: [{child: shared, parent: imported}]}
- {name: db, version: 1.0.0, alias: second, condition: second.enabled}`,
	"values.yaml": "global: {zone: a}\nsize: 1\ngone: {a: 1}\nsecond: {enabled: true}",
	"templates/a.yaml": configMap("a",
		"values: {{ toJson .Values | quote }}",
		"types: {{ kindOf .Values.size }} {{ kindOf .Values.count }}",
		"release: {{ .Release.Revision }} {{ .Release.IsUpgrade }} {{ .Capabilities.KubeVersion.Minor }}",
		`flow: { {{- $d := dict }}{{ $_ := set $d "a" 1 }}{{ $d = merge $d (dict "b" 2) }}{{ len $d }}: x}`,
	) + "---\n# only a comment\n---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}",
	"templates/hook.yaml":        "kind: Job\nmetadata:\n  name: j\n  annotations: {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-weight: 5, other: x}\n",
	"templates/NOTES.txt":        "Welcome to {{ .Release.Name }}",
	"crds/thing.yaml":            "kind: CustomResourceDefinition\nmetadata: {name: '{{ things }}'}",
	"charts/db/values.yaml":      "shared: {port: 5432}\nglobal: {zone: z}",
	"charts/db/templates/b.yaml": configMap("{{ .Chart.Name }}", "zone: {{ .Values.global.zone }}"),
}

// helm runs Helm's own actions, with no cluster behind them.
type helm struct {
	*action.Configuration
	cluster *fake.Clientset
	dir     string
}

func newHelm(t *testing.T, chart files) helm {
	h := helm{Configuration: action.NewConfiguration(), cluster: fake.NewSimpleClientset(), dir: chart.write(t)}
	h.Releases = storage.Init(driver.NewSecrets(h.cluster.CoreV1().Secrets("team")))
	h.KubeClient = &kubefake.PrintingKubeClient{Out: t.Output(), LogOutput: t.Output()}
	h.Capabilities = common.DefaultCapabilities.Copy()
	return h
}

func (h helm) install(t *testing.T, given map[string]any) *release.Release {
	c, err := Load(Source{Path: h.dir})
	must(t, err)
	install := action.NewInstall(h.Configuration)
	install.ReleaseName, install.Namespace, install.SkipCRDs = "app", "team", true
	installed, err := install.Run(c, given)
	must(t, err)
	return installed.(*release.Release)
}

func assertSameRelease(t *testing.T, want *release.Release, got *Result) {
	t.Helper()
	if diff := cmp.Diff(want.Manifest+want.Info.Notes, got.Manifest+got.Notes); diff != "" {
		t.Errorf("manifest and notes: %s\n%+v", diff, got.Findings)
	}
	if len(got.Hooks) != 1 || got.Hooks[0].Hook.Path != want.Hooks[0].Path || got.Hooks[0].Hook.Manifest != want.Hooks[0].Manifest {
		t.Errorf("hooks: %+v, want %+v", got.Hooks, want.Hooks[0])
	}
}

func TestInstallMatchesHelm(t *testing.T) {
	session := busy.open(t, Options{})
	for _, flags := range []string{"count=3", "gone=null,second.enabled=false", "global.zone=b,first.shared.port=1"} {
		given, _, err := values.Flags{Values: []string{flags}}.Load(nil)
		must(t, err)
		want := newHelm(t, busy).install(t, given.ForHelm())
		for _, warn := range []bool{false, true} {
			assertSameRelease(t, want, mustRender(t, session, Request{Values: given, Warn: warn}))
		}
	}
}

func TestUpgradeMatchesHelm(t *testing.T) {
	newer := files{}
	for name, text := range busy {
		newer[name] = strings.Replace(text, "size: 1", "size: 2\nadded: true", 1)
	}
	session := newer.open(t, Options{})
	for reuse := range values.ResetThenReuseValues + 1 {
		for _, given := range []string{"", "other: 1\ngone: null\nkept: {a: null}"} {
			h := newHelm(t, busy)
			h.install(t, stack(t, "count: 3\nkept: {a: 1, b: 2}").ForHelm())
			stored, err := h.Releases.Last("app")
			must(t, err)
			old := stored.(*release.Release)

			upgrade := action.NewUpgrade(h.Configuration)
			upgrade.Namespace = "team"
			upgrade.ResetValues, upgrade.ReuseValues = reuse == values.ResetValues, reuse == values.ReuseValues
			upgrade.ResetThenReuseValues = reuse == values.ResetThenReuseValues
			c, err := Load(session.source)
			must(t, err)
			want, err := upgrade.Run("app", c, stack(t, given).ForHelm())
			must(t, err)

			previous := values.Previous{Revision: 1, Values: old.Config, Defaults: old.Chart.Values, Reuse: reuse}
			assertSameRelease(t, want.(*release.Release), mustRender(t, session, Request{Values: stack(t, given).Upgrading(previous), Revision: 2, Upgrade: true}))
		}
	}
}

func TestObjectsKnowTheirFiles(t *testing.T) {
	result := mustRender(t, busy.open(t, Options{}), Request{})
	var got []string
	for _, objects := range [][]Object{result.CRDs, result.Hooks, result.Objects} {
		for _, o := range objects {
			got = append(got, o.File+" "+fmt.Sprint(o.Content["kind"], " ", field(o, "metadata", "name")))
		}
	}
	want := []string{
		"crds/thing.yaml CustomResourceDefinition {{ things }}", "templates/hook.yaml Job j", "templates/a.yaml ServiceAccount a",
		"charts/first/templates/b.yaml ConfigMap first", "charts/second/templates/b.yaml ConfigMap second", "templates/a.yaml ConfigMap a",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if hook := result.Hooks[0].Hook; hook.Weight != 5 || len(hook.Events) != 2 {
		t.Errorf("hook: %+v", hook)
	}
	entry := result.Values.Entry(values.Path{"first", "global", "zone"})
	if entry.Layer != "demo/values.yaml" || len(entry.Overrode) != 1 || entry.Overrode[0].Layer != "demo/charts/first/values.yaml" {
		t.Errorf("a subchart's global: %+v", entry)
	}
}

func TestRecordSizeIsHelms(t *testing.T) {
	noise := make([]byte, 750_000)
	_, _ = rand.Read(noise)
	chart := files{"blob": string(noise), "templates/a.yaml": configMap("a", "a: "+base64.StdEncoding.EncodeToString(noise[:9]))}
	h := newHelm(t, chart)
	h.install(t, nil)
	secret, err := h.cluster.CoreV1().Secrets("team").Get(t.Context(), "sh.helm.release.v1.app.v1", metav1.GetOptions{})
	must(t, err)
	want, got := len(secret.Data["release"]), mustRender(t, chart.open(t, Options{}), Request{}).RecordSize
	if got < want-200 || got > want+200 {
		t.Errorf("RecordSize = %d, and Helm stored %d", got, want)
	}
}

func TestLookup(t *testing.T) {
	session := files{"templates/a.yaml": configMap("a",
		`found: x{{ (lookup "v1" "Service" "team" "db").spec.port | kindOf }}`,
		`again: x{{ len (lookup "v1" "Service" "team" "db") }}`,
		`missing: x{{ len (lookup "v1" "Service" "team" "none") }}`,
		`address: x{{ getHostByName "localhost" }}`,
	)}.open(t, Options{})
	calls := 0
	result := mustRender(t, session, Request{Lookup: func(_ context.Context, _, _, _, name string) (map[string]any, error) {
		if calls++; name != "db" {
			return nil, nil
		}
		return map[string]any{"spec": map[string]any{"port": int64(80)}}, nil
	}})
	want := map[string]any{"found": "xint64", "again": "x1", "missing": "x0", "address": "x"}
	if diff := cmp.Diff(want, result.Objects[0].Content["data"]); diff != "" || calls != 2 {
		t.Errorf("after %d calls: %s", calls, diff)
	}

	result = mustRender(t, session, Request{Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
		return nil, errors.New("forbidden")
	}})
	if diff := cmp.Diff([]string{"template/lookup templates/a.yaml:7"}, summary(result.Findings)); diff != "" {
		t.Error(diff)
	}
}

func TestTemplatesSeeTheAPIsOfTheChartsOwnCRDs(t *testing.T) {
	session := files{
		"crds/widget.yaml": "kind: CustomResourceDefinition\nspec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true}]}",
		"templates/a.yaml": configMap("a", `a: {{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }}{{ len (lookup "example.com/v1" "Widget" "" "w") }}`),
	}.open(t, Options{})
	request := Request{APIVersions: []string{"v1"}, Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
		return nil, errors.New("no such API")
	}}
	if result := mustRender(t, session, request); result.Failed() || field(result.Objects[0], "data", "a") != "true0" {
		t.Errorf("install: %+v", result)
	}
	request.SkipCRDs = true
	if !mustRender(t, session, request).Failed() {
		t.Error("the lookup of an API that nothing serves passed")
	}
}

func TestCancelEndsTheRender(t *testing.T) {
	session := files{"templates/a.yaml": `{{ if lookup "v1" "Pod" "" "p" }}{{ range 9000000000000 }}{{ end }}{{ end }}`}.open(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	_, err := session.Render(ctx, Request{Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
		cancel()
		return map[string]any{"a": 1}, nil
	}})
	if !errors.Is(err, context.Canceled) || mustRender(t, session, Request{}).Failed() {
		t.Errorf("error = %v", err)
	}
}

func TestAnIdleWorkersDeathGoesUnnoticed(t *testing.T) {
	session := busy.open(t, Options{})
	want := mustRender(t, session, Request{}).Manifest
	process, err := os.FindProcess(session.process.Pid())
	must(t, err)
	must(t, process.Kill())
	if got := mustRender(t, session, Request{}).Manifest; got != want {
		t.Errorf("manifest = %s", got)
	}
}

func field(o Object, steps ...any) any {
	value, _ := values.Path(steps).Get(o.Content)
	return value
}

func TestNamed(t *testing.T) {
	paths, err := files{"templates/a.yaml": "{{ with .Values.disk }}{{ .class }}{{ end }}"}.open(t, Options{}).Named(t.Context())
	if got := fmt.Sprint(paths); err != nil || got != "[disk disk.class global]" {
		t.Errorf("named: %s, %v", got, err)
	}
}

func TestRendersRepeat(t *testing.T) {
	session := files{"templates/a.yaml": configMap("a",
		`a: {{ list (randAlphaNum 9) (randBytes 9) (randInt 0 9999) uuidv4 now (genPrivateKey "ecdsa") | toJson | quote }}`,
		`b: {{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4) | toJson | quote }}`,
	)}.open(t, Options{})
	if diff := cmp.Diff(mustRender(t, session, Request{}).Manifest, mustRender(t, session, Request{}).Manifest); diff != "" {
		t.Error(diff)
	}
}

func TestPostRender(t *testing.T) {
	result := mustRender(t, files{"templates/a.yaml": configMap("old", "a: b")}.open(t, Options{}), Request{
		PostRender: func(stream []byte) ([]byte, error) {
			return bytes.ReplaceAll(stream, []byte("old"), []byte("new")), nil
		},
	})
	if diff := cmp.Diff(map[string]any{"name": "new"}, result.Objects[0].Content["metadata"]); diff != "" || result.Objects[0].File != "templates/a.yaml" {
		t.Errorf("%s: %s", result.Objects[0].File, diff)
	}
}

func archive(t *testing.T, chart files) Source {
	c, err := Load(Source{Path: chart.write(t)})
	must(t, err)
	name, err := chartutil.Save(c, t.TempDir())
	must(t, err)
	data, err := os.ReadFile(name)
	must(t, err)
	return Source{Archive: data}
}

func TestASessionDescribesItsChart(t *testing.T) {
	inspect := func(source Source) (*Chart, error) {
		session := Open(source, Options{})
		defer session.Close()
		return session.Chart(t.Context())
	}
	c, err := inspect(archive(t, files{"values.yaml": "a: 1 # one", "README.md": "# Demo", "values.schema.json": "{}"}))
	must(t, err)
	if got := fmt.Sprintln(c.Metadata.Name, c.ValuesYAML, c.Defaults, c.Readme, string(c.Schema)); got != "demo a: 1 # one map[a:1] # Demo {}\n" {
		t.Errorf("chart = %s", got)
	}
	if _, err := inspect(Source{Archive: []byte("not an archive")}); !errors.As(err, new(*Refusal)) {
		t.Errorf("error = %v", err)
	}
	if _, err := inspect(Source{Path: "no/such/chart"}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("error = %v", err)
	}
}

func TestPoolKeepsTenantsApart(t *testing.T) {
	pool, source := NewSessions(2, nil), archive(t, busy)
	defer pool.Close()
	use := func(tenant string) int {
		session := pool.Acquire(tenant, source)
		defer session.Close()
		mustRender(t, session, Request{})
		return session.process.Pid()
	}
	red, blue := use("red"), use("blue")
	if red == blue || use("red") != red {
		t.Error("each tenant must keep a worker of its own")
	}
	if use("green"); use("blue") == blue {
		t.Error("the least recently used worker was kept")
	}
}

func TestFailingPostRenderer(t *testing.T) {
	result := mustRender(t, files{}.open(t, Options{}), Request{PostRender: func([]byte) ([]byte, error) { return nil, errors.New("exit status 1") }})
	if diff := cmp.Diff([]string{"template/post-renderer"}, summary(result.Findings)); diff != "" {
		t.Error(diff)
	}
}
