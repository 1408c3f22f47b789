package apiserver_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// step is one write of a scenario in testdata/scenarios. Its object is merged over
// the example of its kind in testdata/examples.yaml, and NAMESPACE stands for the scenario's own.
type step struct {
	// Exactly one of these is set. Given is an apply that must succeed.
	Given, Apply, Create, Patch, Replace json.RawMessage
	Manager                              string
	Force                                bool
	// Want lists every finding but notes: an error by its code, a warning as "warning CODE".
	Want []string
	// Mentions are texts that the findings must contain.
	Mentions []string
}

func (s step) verb() (string, json.RawMessage) {
	for verb, object := range map[string]json.RawMessage{"apply": s.Apply, "create": s.Create, "patch": s.Patch, "replace": s.Replace} {
		if object != nil {
			return verb, object
		}
	}
	return "apply", s.Given
}

func (s step) wantsRefusal() bool {
	return slices.ContainsFunc(s.Want, func(code string) bool { return !strings.HasPrefix(code, "warning ") })
}

func (s step) rehearse(server *apiserver.Server, previous, object *unstructured.Unstructured) apiserver.Result {
	switch verb, _ := s.verb(); verb {
	case "create":
		return server.Create(object)
	case "patch":
		return server.Patch(previous, object)
	case "replace":
		return server.Replace(object)
	}
	return server.Apply(object, apiserver.ApplyOptions{Manager: s.manager(), Force: s.Force, Previous: previous})
}

func (s step) manager() string {
	if s.Manager == "" {
		return "helm"
	}
	return s.Manager
}

func scenarios(t *testing.T) map[string][]step {
	files, err := filepath.Glob("testdata/scenarios/*.yaml")
	must(t, err)
	all := map[string][]step{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		var named map[string][]step
		must(t, yaml.UnmarshalStrict(text, &named))
		for name, steps := range named {
			all[strings.TrimSuffix(filepath.Base(file), ".yaml")+"/"+name] = steps
		}
	}
	return all
}

var examples = sync.OnceValues(func() (byKind map[string]json.RawMessage, err error) {
	text, err := os.ReadFile("testdata/examples.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &byKind)
	}
	return byKind, err
})

// example merges YAML over the example of its kind. "NULL" stands for a null, which would delete.
func example(t testing.TB, namespace, changes string) *unstructured.Unstructured {
	t.Helper()
	byKind, err := examples()
	must(t, err)
	patch, err := yaml.YAMLToJSON([]byte(changes))
	must(t, err)
	var named struct{ Kind string }
	must(t, json.Unmarshal(patch, &named))
	text := []byte(`{"metadata": {"name": "app"}}`)
	for _, layer := range [][]byte{byKind[named.Kind], patch} {
		if layer != nil {
			text, err = jsonpatch.MergePatch(text, layer)
			must(t, err)
		}
	}
	object := &unstructured.Unstructured{}
	must(t, object.UnmarshalJSON([]byte(strings.NewReplacer("NAMESPACE", namespace, `"NULL"`, "null").Replace(string(text)))))
	return object
}

// expect words the causes too, so that the scenarios cover package wording.
func expect(t testing.TB, causes []cause.Cause, want []string, mentions ...string) {
	t.Helper()
	var got []string
	var findings []report.Finding
	for _, c := range causes {
		f := wording.Release{Namespace: c.Object.Namespace}.Finding(c, "")
		findings = append(findings, f)
		if _, ok := report.Explain(f.Code); !ok {
			t.Errorf("%s has no page", f.Code)
		}
		if f.Severity != report.Note {
			got = append(got, strings.TrimPrefix(string(f.Severity)+" "+string(f.Code), "error "))
		}
	}
	text, err := json.Marshal(findings)
	must(t, err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("findings (-want +got):\n%s%s", diff, text)
	}
	for _, mention := range mentions {
		if !t.Failed() && !strings.Contains(strings.ReplaceAll(string(text), `\"`, `"`), mention) {
			t.Errorf("no mention of %q in %s", mention, text)
		}
	}
	if testing.Verbose() && len(findings) > 0 {
		t.Logf("%s", text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
