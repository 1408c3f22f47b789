package described_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/workload/described"
)

const (
	names = "group: example.com\nversions: [v1]\nkind: Pool\nplural: pools\n"
	pool  = names + "podSets: [{template: spec.template}]\n"
)

func TestABadDescriptionIsRefusedWithItsCause(t *testing.T) {
	var many strings.Builder
	for i := range described.MaxCount + 1 {
		many.WriteString("---\n" + strings.ReplaceAll(pool, "example.com", fmt.Sprintf("g%d.example.com", i)))
	}
	for _, c := range [][2]string{
		{"# nothing\n---\n", "holds no description"},
		{"- a", "a description must be a map"},
		{"a: [", "line 1"},
		{"\xff", "not text in UTF-8"},
		{pool + "kind: Other", `"kind" already set`},
		{pool + "Verified: true", `unknown field "Verified"`},
		{pool + "verified: sure", "verified must be true or false"},
		{pool + "ready: &a []\nfailed: *a", "aliases"},
		{"kind: Pool", "group, versions, kind and plural are all needed"},
		{strings.Replace(pool, "example.com", "networking.k8s.io", 1), "not the group of a custom resource"},
		{strings.Replace(pool, "pools", "a/../secrets", 1), `plural: "a/../secrets" is not`},
		{strings.Replace(pool, "[v1]", "[v1, v1]", 1), "listed twice"},
		{strings.Replace(pool, "[v1]", "v1", 1), "versions must be a list"},
		{pool + "podLabel: a b", "podLabel"},
		{names, "podSets is missing"},
		{names + "podSets: [{replica: a}]", `unknown field "podSets[0].replica"`},
		{names + "podSets: [{replicas: a}]", "podSets[0]: give a template"},
		{names + "podSets: [{template: a, resources: b}]", "a template is the whole pod"},
		{names + "podSets: [{template: .}]", "needs an at"},
		{names + "podSets: [{template: a, replicas: 2}]", "podSets.replicas must be text"},
		{names + "podSets: [{template: a, defaultReplicas: -1}]", "cannot be negative"},
		{names + "podSets: [{template: spec..a}]", `podSets[0]: template: "spec..a" is not a path`},
		{names + "podSets: [{template: spec.*.a}]", "must lead to one place"},
		{names + "podSets: [{template: " + strings.Repeat("a", 251) + "}]", "250 characters"},
		{names + "podSets: [" + strings.Repeat("{template: a},", 21) + "]", "podSets has 21 entries, and the limit is 20"},
		{pool + "ready: [{condition: Ready, path: a}]", "ready[0]: give either"},
		{pool + "ready: [{condition: Ready, value: a}]", "takes no value"},
		{pool + "unless: [{path: a, value: [b]}]", "value must be text"},
		{pool + "suspend: {path: spec.suspend}", "suspend: give a path and a value"},
		{pool + "suspend: {path: metadata.name, value: other}", "must be a label, an annotation, or a field of spec"},
		{pool + "suspend: {path: 'spec.groups[0].size', value: 0}", "in no list"},
		{pool + "suspend: {path: 'metadata.annotations[a.io/b]', value: on}", "put it in quotes"},
		{pool + "---\n" + pool, "Pool.example.com is described twice"},
		{pool + "---\nkind: Other", "description 2: "},
		{pool + "#" + strings.Repeat("a", described.MaxSize), "larger than 16 KiB"},
		{strings.Repeat("\n", described.MaxFileSize+1), "larger than 1 MiB"},
		{many.String(), "more than 100 descriptions"},
	} {
		if _, err := described.Parse([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.300s\nwant %q, got %v", c[0], c[1], err)
		}
	}
}

// Each is stored and sent by its text alone.
func TestAShippedDescriptionIsWholeByItself(t *testing.T) {
	for _, d := range described.Shipped() {
		again, err := described.Parse([]byte(d.Text))
		if err != nil || len(again) != 1 || again[0].Name() != d.Name() || len(d.Kinds()[0].Stop) == 0 || len(d.Ready) == 0 {
			t.Errorf("%s: %v", d.Name(), err)
		}
	}
}
