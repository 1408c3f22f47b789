package merges

import (
	"maps"
	"regexp"
	"strings"
	"testing"
	"text/template"
)

func execute(text string, functions template.FuncMap, data table) (string, error) {
	all := template.FuncMap{}
	for _, name := range []string{"dict", "list", "set", "unset", "merge", "mustMerge", "mergeOverwrite", "toJson"} {
		all[name] = standard[name]
	}
	maps.Copy(all, functions)
	parsed, err := template.New("file").Funcs(all).Parse(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = parsed.Execute(&out, data)
	return out.String(), err
}

func sample() table {
	return table{"a": table{"x": 1, "off": false, "in": table{"y": 2}}, "b": table{"off": true, "in": table{"z": 3}}, "list": []any{table{"x": 4}, table{}}}
}

// endless matches what could loop or recurse for ever, or build a cycle.
var endless = regexp.MustCompile(`\d{2}|template|block|[ (|]\$[ )|}.]|[ (|]\.[ )|}]|\.[ab]\b[^}]*\.[ab]\b[^}]*\.[ab]\b|set[^}]*"[^}]*[$.]`)

// FuzzRewrite holds that watching a template changes none of its output.
func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{
		`{ {{- merge .a .b | toJson -}} }{{/* c */}} {{ toJson .a }}`,
		`{{ $d := dict }}{{ range $i, $e := .list }}{{ $d = mergeOverwrite $d $e }}{{ toJson $d }}{{ else }}-{{ end }}`,
		`{{ define "t" }}x{{ end }}{{ if not (unset .a "x") }}1{{ else if .b }}2{{ else }}3{{ end }}{{ (mustMerge (dict) .b).off }}`,
		"{{ with $v := .b | merge .a }}{{ toJson $v }}{{ end }}{{ $_ := set .a `k` -1.5 }}{{ range .list }}{{ break }}{{ end }}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if endless.MatchString(text) {
			return
		}
		want, err := execute(text, nil, sample())
		for _, forTrial := range []bool{false, true} {
			rewriter, data := NewRewriter(), sample()
			rewritten := string(rewriter.Rewrite("file", []byte(text), forTrial))
			watcher := rewriter.Watch(data, func(Suspicion) {})
			watcher.Generated = func(any) bool { return false }
			watcher.Correct(nil)
			if got, failed := execute(rewritten, watcher.Functions(), data); err == nil && (failed != nil || got != want) {
				t.Fatalf("%s\ngives %q, %v; want %q", rewritten, got, failed, want)
			}
		}
	})
}
