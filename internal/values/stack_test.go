package values

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/strvals"
)

// load reads flags whose files are named by their own text.
func load(t *testing.T, flags Flags) (Stack, string) {
	t.Helper()
	stack, findings, err := flags.Load(func(name string) ([]byte, error) { return []byte(name), nil })
	if err != nil {
		t.Fatal(err)
	}
	return stack, summary(findings)
}

func TestEveryValueKnowsItsOrigin(t *testing.T) {
	const chart = "size: 1\nenv:\n- name: a\nkept: true\n"
	own, _ := Parse("", []byte(chart))
	file, _ := Parse("mine.yaml", []byte("# mine\nsize:   3\nenv: [{name: b}, {name: c}]\n"))
	stack, err := Stack{}.With(file).WithPreset("small", map[string]any{"size": 2}).withFlag("--set", "env[1].name=d", strvals.ParseInto)
	if err != nil {
		t.Fatal(err)
	}
	effective := stack.Resolve(Merge(ForHelm(own.Values), stack.ForHelm()), []*Layer{Defaults("demo/values.yaml", nil, own.Values, chart)})
	var got []string
	for _, entry := range effective.Entries() {
		got = append(got, fmt.Sprint(entry.Path, " ", entry.Origin, entry.Overrode))
	}
	want := []string{
		"env[0].name {b mine.yaml 3 14} [{a demo/values.yaml 3 9}]",
		"env[1].name {d --set 0 0} [{c mine.yaml 3 25}]",
		"kept {true demo/values.yaml 4 7} []",
		"size {3 mine.yaml 2 9} [{2 preset small 0 0} {1 demo/values.yaml 1 7}]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if patch := effective.Patch(nil, Path{"env", 0, "name"}, "x"); asJSON(t, patch) != `{"env":[{"name":"x"},{"name":"d"}]}` {
		t.Errorf("patch = %v", patch)
	}
}

func TestReplacedLists(t *testing.T) {
	const lower = "env: [{name: a, value: 1}]"
	for upper, want := range map[string]string{
		"env: [{name: b}]":                      "warning values/list-replaced 1,1",
		"env: [{name: a, value: 2}, {name: b}]": "",
		"env: []":                               "",
	} {
		if _, got := load(t, Flags{ValueFiles: []string{lower, upper}}); got != want {
			t.Errorf("%s: %s", upper, got)
		}
	}
	for flag, want := range map[string]string{"env[1].name=b": "", "env={b}": "warning values/list-replaced 0,1"} {
		if _, got := load(t, Flags{ValueFiles: []string{lower}, Values: []string{flag}}); got != want {
			t.Errorf("%s: %s", flag, got)
		}
	}
}

func TestReplacedDefaultLists(t *testing.T) {
	chart, _ := Parse("", []byte("env: [{name: a, value: 1}]\nhosts: [a, b]\nnone: []"))
	for _, test := range []struct {
		file, set string
		warns     bool
	}{
		{"env: [{name: b}]", "", false},
		{"env: [{name: a}]\nhosts: [c]\nnone: [{name: a}]", "", false},
		{"", "env[0].value=2", true},
		{"", "hosts[0]=c", true},
		{"", "env[0].name=a,env[0].value=2,none[0]=a", false},
		{"hosts: [c]", "hosts[0]=d", false},
	} {
		stack, _ := load(t, Flags{ValueFiles: []string{test.file}, Values: []string{test.set}})
		if got := stack.Resolve(nil, []*Layer{Defaults("demo", nil, chart.Values, "")}).ReplacedLists(); (len(got) == 1) != test.warns {
			t.Errorf("%+v: %+v", test, got)
		}
	}
}

func TestReplacedPresetList(t *testing.T) {
	stack, _ := load(t, Flags{ValueFiles: []string{"env: [{name: b}]"}})
	stack = stack.WithPreset("proxy", map[string]any{"env": []any{map[string]any{"name": "a"}}})
	if got := stack.Resolve(nil, nil).ReplacedLists(); len(got) != 1 {
		t.Errorf("the loss of a preset's entry gave %+v", got)
	}
}

func TestPlaceholders(t *testing.T) {
	fix := []byte(`{"models": [{"gpus": 2, "token": "` + Placeholder + `"}]}`)
	stack, findings := Inputs{YAML: "models: [{gpus: 4, token: hf_abc}]", JSON: fix}.Load()
	if got := asJSON(t, stack.Stored()); got != `{"models":[{"gpus":2,"token":"hf_abc"}]}` || len(findings) != 1 || findings[0].Code != "values/conflict" {
		t.Errorf("the server stores %s, with %+v", got, findings)
	}
	if _, findings = (Inputs{JSON: fix}).Load(); len(findings) != 1 || findings[0].Code != "values/placeholder" || findings[0].Severity != "error" {
		t.Errorf("with nothing to fill it from: %+v", findings)
	}
	if _, got := load(t, Flags{ValueFiles: []string{string(fix)}}); got != "warning values/placeholder 1" {
		t.Errorf("as Helm would take it: %s", got)
	}
}

func TestBadFlagsAreErrors(t *testing.T) {
	for _, flags := range []Flags{{Values: []string{"a"}}, {JSONValues: []string{"{"}}, {ValueFiles: []string{"none"}}, {FileValues: []string{"a=none"}}} {
		if _, _, err := flags.Load(func(string) ([]byte, error) { return nil, os.ErrNotExist }); err == nil {
			t.Errorf("%+v was accepted", flags)
		}
	}
}

func TestServerInputs(t *testing.T) {
	const yaml = "resources:\n  cpu: 2\n  gpuMem: 10000\n"
	chart := map[string]any{"namespace": "default", "size": 1.0}
	for name, test := range map[string]struct {
		inputs           Inputs
		stored, findings string
	}{
		"neither": {Inputs{}, `{"namespace":"team"}`, ""},
		"JSON":    {Inputs{JSON: json.RawMessage(`{"a":1.50,"namespace":"x"}`)}, `{"a":1.50,"namespace":"team"}`, ""},
		"YAML":    {Inputs{YAML: yaml}, `{"namespace":"team","resources":{"cpu":2,"gpuMem":10000}}`, ""},
		"agreed":  {Inputs{YAML: yaml, JSON: json.RawMessage(`{"resources":{"cpu":2.0}}`)}, `{"namespace":"team","resources":{"cpu":2.0,"gpuMem":10000}}`, ""},
		"both":    {Inputs{YAML: yaml, JSON: json.RawMessage(`{"resources":{"cpu":4}}`)}, `{"namespace":"team","resources":{"cpu":4,"gpuMem":10000}}`, "warning values/conflict 0,2"},
		"refused": {Inputs{YAML: "a: 1", JSON: json.RawMessage(`{"a":{"b":1,"c":2}}`), RejectConflicts: true}, `{"a":{"b":1,"c":2},"namespace":"team"}`, "error values/conflict 0,1"},
		"a list":  {Inputs{JSON: json.RawMessage(`[1]`)}, `{"namespace":"team"}`, "error values/invalid"},
		"vast":    {Inputs{JSON: json.RawMessage(`{"a":1e999}`)}, `{"namespace":"team"}`, "error values/invalid"},
		"deep":    {Inputs{JSON: json.RawMessage(strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200))}, `{"namespace":"team"}`, "error values/too-large"},
	} {
		stack, findings := test.inputs.Load()
		stored := asJSON(t, stack.WithPreset("small", map[string]any{"size": 2}).WithNamespace(chart, "team").Stored())
		if stored != test.stored || summary(findings) != test.findings {
			t.Errorf("%s: stored %s with %+v", name, stored, findings)
		}
	}
	if stored := (Stack{}).WithNamespace(map[string]any{}, "team").Stored(); len(stored) != 0 {
		t.Errorf("a chart with no namespace value got %v", stored)
	}
}

func TestCarriedValues(t *testing.T) {
	chart := map[string]any{"tag": "2", "host": "", "size": 1.0}
	earlier := Previous{Revision: 4, Values: map[string]any{"host": "db", "size": 1.0}, Defaults: map[string]any{"tag": "1", "host": "", "size": 1.0}}
	for _, test := range []struct {
		reuse     Reuse
		set, want string
	}{
		{ReuseIfNoneGiven, "", "values/kept host"},
		{ReuseIfNoneGiven, "tag=x", "values/dropped host"},
		{ReuseIfNoneGiven, "host=other", ""},
		{ReuseValues, "size=2", "values/old-defaults tag"},
		{ReuseValues, "tag=x", ""},
		{ResetValues, "tag=x", ""},
		{ResetThenReuseValues, "tag=x", ""},
	} {
		earlier.Reuse = test.reuse
		stack, _ := load(t, Flags{Values: []string{test.set}})
		stack = stack.Upgrading(earlier)
		base := chart
		if reused := stack.ReusedDefaults(); reused != nil {
			base = reused
		}
		got := ""
		for _, f := range stack.Resolve(Merge(base, stack.ForHelm()), []*Layer{Defaults("demo", nil, chart, "")}).Carried(chart) {
			got += fmt.Sprint(f.Code, " ", f.Values[0].Path, strings.Repeat("+", len(f.Values)-1))
		}
		if got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestHiding(t *testing.T) {
	tree := map[string]any{"db": map[string]any{"password": "hunter2", "existingSecret": "db", "ports": []any{1}}}
	if got := asJSON(t, Mask(tree)); strings.Contains(got, "hunter2") || strings.Contains(got, "1") || !strings.Contains(got, "password") {
		t.Errorf("masked: %s", got)
	}
	cited := Stack{}.With(NewLayer("values", tree)).Resolve(tree, nil).Cite(Path{"db"})
	if got := asJSON(t, cited.Value); strings.Contains(got, "hunter2") || !strings.Contains(got, `"existingSecret":"db"`) {
		t.Errorf("cited: %s", got)
	}
}
