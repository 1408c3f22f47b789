package lint_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/render/lint"
	"github.com/berth-sh/berth/internal/render/reads"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

const file = "templates/config.yaml"

// subject is a chart of one ConfigMap, whose one key is an expression. Go's own engine stands in for Helm's.
func subject(t *testing.T, expression, defaultsYAML, givenYAML string) lint.Subject {
	parse := func(text string) (tree map[string]any) {
		if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
			t.Fatal(err)
		}
		return tree
	}
	layer, _ := values.Parse("values.yaml", []byte(givenYAML))
	stack := values.Stack{}.With(layer)
	defaults, given := parse(defaultsYAML), stack.ForHelm()
	templates := map[string]string{file: "kind: ConfigMap\nmetadata: {name: app}\ndata:\n  key: '{{ " + expression + " }}'\n"}
	render := func(trial lint.Trial) *lint.Output {
		if trial.Values == nil {
			trial.Values = given
		}
		output := &lint.Output{Conversions: lint.WatchConversions(trial)}
		functions := sprig.TxtFuncMap()
		maps.Copy(functions, output.Conversions.Functions(functions))
		functions["randAlpha"] = func(int) string {
			output.Random.Strings = []string{fmt.Sprint("seed", trial.Seed)}
			return output.Random.Strings[0]
		}
		var text strings.Builder
		parsed := template.Must(template.New(file).Funcs(functions).Parse(templates[file]))
		if err := parsed.Execute(&text, map[string]any{"Values": values.Merge(defaults, trial.Values)}); err != nil {
			t.Fatal(err)
		}
		output.Files = map[string]string{file: text.String()}
		return output
	}
	first := render(lint.Trial{})
	return lint.Subject{
		Values: given, Effective: values.Merge(defaults, given), Written: stack.Retyped(), Blank: stack.Blank(),
		Defaults:  func() map[string]any { return defaults },
		Templates: func() map[string]string { return templates },
		Reads:     func() *reads.Analysis { return reads.Analyze([]reads.Chart{{Templates: templates}}) },
		ValuesAt:  func(report.Template) []values.Path { return nil },
		LookedUp:  func(lint.Query) bool { return false },
		First:     first, Objects: []lint.Object{{File: file, Content: parse(first.Files[file])}},
		Render: render,
		Parse:  func(text string) []map[string]any { return []map[string]any{parse(text)} },
	}
}

func codes(result *lint.Result) string {
	var codes []string
	for _, finding := range result.Findings {
		codes = append(codes, string(finding.Code))
	}
	return strings.Join(codes, " ")
}

func TestWarnsOnlyWhereTheOutputSuffers(t *testing.T) {
	for _, test := range []struct{ expression, defaults, given, want string }{
		{`if .Values.tls }}on{{ end`, `tls: true`, `tls: "false"`, "values/quoted-boolean"},
		{`.Values.tls`, `tls: true`, `tls: "false"`, ""},
		{`.Values.size`, `size: 1`, `size: 2000000`, "values/large-number"},
		{`int64 .Values.size`, `size: 1`, `size: 2000000`, ""},
		{`.Values.tag`, `tag: latest`, `tag: 1.10`, "values/retyped"},
		{`.Values.tag`, `tag: latest`, `tag: "1.10"`, ""},
		{`default 3 .Values.count`, `count: 1`, `count: 0`, "values/zero-ignored"},
		{`default 3 .Values.count`, `count: 0`, `count: 0`, ""},
		{`int .Values.memory`, `memory: 1`, `memory: 16Gi`, "values/not-a-number"},
		{`printf "%s" .Values.name`, `name: a`, `name: 5`, "values/misprinted"},
		{`toJson .Values.labels`, `labels: {a: b}`, `labels:`, "values/empty"},
		{`toJson .Values.labels`, `labels: {a: b}`, `labels: null`, ""},
		{`.Values.replicas`, `replicas: 1`, `replicsa: 2`, "values/unread"},
		{`randAlpha 8`, `{}`, `{}`, "template/random"},
	} {
		if got := codes(lint.Run(subject(t, test.expression, test.defaults, test.given))); got != test.want {
			t.Errorf("%s with %s: got %q, want %q", test.expression, test.given, got, test.want)
		}
	}
}

func TestASuspicionThatCannotBeTriedIsNotReported(t *testing.T) {
	s := subject(t, `.Values.size`, `size: 1`, `size: 2000000`)
	s.Render = func(lint.Trial) *lint.Output { return nil }
	if got := codes(lint.Run(s)); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestAMisplacedKeyIsFoundInAChartThatDoesNotRender(t *testing.T) {
	s := subject(t, `.Values.image.tag`, `image: {tag: a}`, `tag: b`)
	s.First, s.Objects = nil, nil
	if result := lint.Run(s); codes(result) != "values/unread" || fmt.Sprint(result.Moves) != "[[tag image.tag]]" {
		t.Errorf("got %+v", result)
	}
}
