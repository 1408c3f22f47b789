package render

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/worker"
)

func TestErrorsAreFindings(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "syntax", template: "a: 1\n{{ if }}", want: "template/syntax templates/a.yaml:2"},
		{name: "unknown function", template: "{{ nosuch }}", want: "template/syntax templates/a.yaml:1"},
		{name: "nil map", template: "\n{{ .Values.metrics.enabled }}", want: "template/error templates/a.yaml:2 metrics.enabled"},
		{name: "required within with", defaults: "db: {port: 1}", template: `{{ with .Values.db }}{{ .host | required "host?" }}{{ end }}`, want: "template/required templates/a.yaml:1 db.host"},
		{name: "fail", defaults: "size: 0", template: "{{ if not .Values.size }}\n{{ fail \"no\" }}{{ end }}", want: "template/required templates/a.yaml:2 size"},
		{
			name: "in a helper, after a merge", template: `{{ $_ := merge dict dict }}{{ include "h" . }}`, want: "template/required templates/_h.tpl:3 host",
			more: files{"templates/_h.tpl": "{{- define \"h\" -}}\n{{- $_ := set dict \"a\" 1 -}}\n{{ required \"host?\" .Values.host }}{{ end }}"},
		},
		{name: "in a subchart", more: files{"charts/db/templates/b.yaml": `{{ required "host?" .Values.host }}`}, want: "template/required charts/db/templates/b.yaml:1 db.host"},
		{name: "within tpl", defaults: "t: '{{ .Values.a.b }}'", template: "\n{{ tpl .Values.t . }}", want: "template/error templates/a.yaml:2 t"},
		{name: "invalid YAML", template: "a: b: c", want: "template/invalid-yaml templates/a.yaml"},
		{name: "a value breaks the YAML", template: "a: {{ .Values.a }}\nb: {{ .Values.b }}", given: "a: 'x y'\nb: 'x: y'", want: "template/invalid-yaml templates/a.yaml b"},
		{name: "an empty value breaks the YAML", defaults: "tag: ''", template: "image: app:{{ .Values.tag }}\nb: c", want: "template/invalid-yaml templates/a.yaml tag"},
		{
			name: "every required value", template: "{{ required \"a?\" .Values.a }}\n{{ required \"b?\" .Values.b }}",
			want: "template/required templates/a.yaml:1 a; template/required templates/a.yaml:2 b",
		},
		{name: "not a map", template: "- a", want: "template/invalid-yaml templates/a.yaml"},
		{name: "bad head", template: "metadata: {annotations: [a]}", want: "template/invalid-yaml templates/a.yaml"},
		{name: "subchart as a switch", more: files{"charts/db/values.yaml": "a: 1"}, given: "db: false", want: "values/subchart db"},
		{name: "kubeVersion", more: files{"Chart.yaml": chartYAML("demo") + "kubeVersion: '>=9.0.0'"}, want: "template/kube-version Chart.yaml"},
		{name: "missing dependency", more: files{"Chart.yaml": chartYAML("demo") + "dependencies: [{name: db}]"}, want: "template/missing-dependency Chart.yaml"},
		{name: "library", more: files{"Chart.yaml": chartYAML("demo") + "type: library"}, want: "template/invalid-chart"},
		{name: "no version", more: files{"Chart.yaml": "name: demo"}, want: "template/invalid-chart"},
		{
			name: "schemas", given: "ports: [80, http]\ndb: {}", template: configMap("a", "a: {{ toJson .Values.ports | quote }}"),
			want: "values/schema values.schema.json ports[1]; values/schema charts/db/values.schema.json db.host",
			more: files{
				"values.schema.json":           `{"properties": {"ports": {"items": {"type": "integer"}}}}`,
				"charts/db/values.schema.json": `{"required": ["host"]}`,
			},
		},
		{name: "broken schema", more: files{"values.schema.json": `{"type": 3}`}, want: "values/schema-unusable values.schema.json"},
	})
}

func TestHostileChartsGetAnAnswer(t *testing.T) {
	bomb := "a: &a '{{ repeat 5000000 \"x\" }}'\nb: [{{ range 900 }}*a,{{ end }}]"
	for name, test := range map[string]struct {
		template, want string
		time           time.Duration
	}{
		"endless loop":      {"{{ range 9000000000000 }}{{ end }}", "template/limit templates/a.yaml", 8 * time.Second},
		"huge string":       {`{{ repeat 4000000000 "x" }}`, "template/limit templates/a.yaml", 0},
		"huge output":       {`# {{ repeat 40000000 "x" }}`, "template/limit templates/a.yaml", 0},
		"many objects":      {"{{ range 10001 }}\n---\nkind: A{{ end }}", "template/limit templates/a.yaml", 0},
		"deep nesting":      {`a: {{ repeat 9000 "[" }}{{ repeat 9000 "]" }}`, "template/limit templates/a.yaml", 0},
		"many lookups":      {`{{ range 3000 }}{{ $_ := lookup "v1" "Pod" "" (print .) }}{{ end }}`, "template/limit templates/a.yaml:1", 0},
		"alias bomb":        {bomb, "template/limit templates/a.yaml", 0},
		"recursion by tpl":  {"{{ tpl .Values.again . }}", "template/recursion templates/a.yaml", 0},
		"recursive include": {`{{ include "again" . }}`, "template/recursion templates/_h.tpl:1", 0},
		"printed cycle":     {"{{ merge .Values.app $ }}", "template/cycle templates/a.yaml app", 0},
		"copied cycle":      {`{{ $_ := set .Values.app "all" .Values }}{{ $_ := deepCopy .Values.app }}`, "template/cycle templates/a.yaml:1 app", 0},
		"long message":      {`{{ fail (repeat 9000 "é") }}`, "template/required templates/a.yaml:1 safe", 0},
	} {
		t.Run(name, func(t *testing.T) {
			session := files{
				"values.yaml":      "app: {a: 1}\nagain: '{{ tpl .Values.again . }}'",
				"templates/_h.tpl": `{{ define "again" }}{{ include "again" . }}{{ end }}`,
				"templates/a.yaml": "{{ if not .Values.safe }}" + test.template + "{{ end }}",
			}.open(t, Options{Time: test.time})
			result := mustRender(t, session, Request{Warn: true})
			if diff := cmp.Diff([]string{test.want}, summary(result.Findings)); diff != "" {
				t.Fatalf("%s\n%v", diff, result.Findings)
			}
			for _, text := range append(result.Findings[0].Notes, result.Findings[0].Message) {
				if utf8.RuneCountInString(text) > 2000 || strings.Contains(text, "goroutine") {
					t.Errorf("unfit to show: %.200s", text)
				}
			}
			if test.time == 0 && mustRender(t, session, Request{Values: stack(t, "safe: true")}).Failed() {
				t.Error("the session did not recover")
			}
		})
	}
}

func TestSchemaReferences(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte(`{"required": ["host"]}`))
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	must(t, os.WriteFile(file, []byte(`{"required": ["host"]}`), 0o600))

	for _, reference := range []string{server.URL, "file://" + filepath.ToSlash(file)} {
		chart := files{"values.schema.json": `{"$ref": "` + reference + `"}`}
		before := requests.Load()
		refused := mustRender(t, chart.open(t, Options{}), Request{})
		if requests.Load() != before {
			t.Errorf("%s was followed", reference)
		}
		followed := mustRender(t, chart.open(t, Options{SchemaReferences: true}), Request{})
		want := []string{"values/schema-unusable values.schema.json", "values/schema values.schema.json host"}
		if diff := cmp.Diff(want, summary(append(refused.Findings, followed.Findings...))); diff != "" {
			t.Errorf("%s: %s", reference, diff)
		}
	}
}

func TestATrialsDeathFailsNothing(t *testing.T) {
	// Only the trial that renames the key recurses.
	result := scenario{
		defaults: "again: '{{ tpl .Values.again . }}'", given: "size: 1",
		template: `{{ if not (index .Values (print "si" "ze")) }}{{ tpl .Values.again . }}{{ end }}` + configMap("a", "a: b"),
	}.render(t)
	if len(result.Objects) != 1 || len(result.Findings) != 1 || result.Findings[0].Code != "template/warnings-skipped" || result.Failed() {
		t.Errorf("%+v", result.Findings)
	}
}

func TestABusyMachineIsNotTheChartsFault(t *testing.T) {
	c := (&Session{options: Options{Time: MaxTime}}).call(Request{})
	const before = time.Minute // A warm worker has a past.
	for used, blamed := range map[time.Duration]bool{time.Second: false, MaxTime / 2: false, MaxTime: true} {
		err := c.blameLoad(&worker.Death{Cause: worker.OutOfTime, CPU: before + used}, before)
		if _, isFinding := c.explain(err); isFinding != blamed || errors.Is(err, fault.Busy) == blamed {
			t.Errorf("after %s of processor time: finding %t, error %v", used, isFinding, err)
		}
	}
}
