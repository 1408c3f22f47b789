package reads

import (
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

func given(leaf string) map[string]any {
	return map[string]any{"a": map[string]any{"b": leaf, "c": "other"}}
}

// FuzzAnalyze holds that a value which changes a template's output is never called unread.
func FuzzAnalyze(f *testing.F) {
	for _, seed := range []string{
		`{{ .Values.a.b }}`,
		`{{ range $k, $v := .Values }}{{ with $v }}{{ .b }}{{ end }}{{ end }}`,
		`{{ $d := dict "k" .Values.a }}{{ (index $d "k").b | upper }}`,
		`{{ $v := dict }}{{ if true }}{{ $v = .Values.a }}{{ end }}{{ get $v "b" }}`,
		`{{ (first (list .Values.a)).b }}{{ dig "a" "b" "" .Values }}{{ pluck "b" .Values.a }}`,
		`{{ (default (dict) .Values.a).b }}{{ pick .Values.a "b" }}`,
	} {
		f.Add(seed)
	}
	functions := template.FuncMap{}
	for _, name := range []string{"dict", "list", "get", "dig", "pluck", "pick", "omit", "first", "last", "default", "ternary", "upper", "toJson", "append"} {
		functions[name] = sprig.TxtFuncMap()[name]
	}
	f.Fuzz(func(t *testing.T, text string) {
		analysis := Analyze([]Chart{{Templates: map[string]string{"templates/a.yaml": text}}})
		parsed, err := template.New("").Funcs(functions).Parse(text)
		if err != nil || strings.ContainsAny(text, "0123456789") || strings.Contains(text, "template") || strings.Contains(text, "block") {
			return
		}
		var one, other strings.Builder
		if parsed.Execute(&one, map[string]any{"Values": given("one")}) != nil || parsed.Execute(&other, map[string]any{"Values": given("two")}) != nil {
			return
		}
		for _, path := range analysis.Unread(given("one"), given("one")) {
			if one.String() != other.String() && path.String() != "a.c" {
				t.Fatalf("%s is called unread", path)
			}
		}
	})
}
