package trace_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/values"
)

// chart stands in for templates: it makes the spec of one object from the values.
type chart func(values map[string]any) (spec map[string]any, err error)

// tracer counts its renders.
func (c chart) tracer(t *testing.T, effective map[string]any, reset ...tree.Change) (*trace.Tracer, *int) {
	render := func(layer map[string]any) ([]rehearse.Object, error) {
		spec, err := c(values.Merge(effective, layer))
		return []rehearse.Object{{Unstructured: &unstructured.Unstructured{Object: map[string]any{"kind": "Thing", "spec": spec}}}}, err
	}
	objects, err := render(nil)
	if err != nil {
		t.Fatal(err)
	}
	renders := 0
	counted := func(layer map[string]any) ([]rehearse.Object, error) {
		renders++
		return render(layer)
	}
	return trace.New(t.Context(), trace.Chart{
		Render: counted, Values: effective, Objects: objects, ResetToDefaults: reset, Undeclared: func() []tree.Path { return nil },
	}), &renders
}

func field(steps ...any) trace.Field { return trace.Field{Path: tree.Path{"spec"}.Child(steps...)} }

func TestSources(t *testing.T) {
	effective := map[string]any{"replicas": 2.0, "decoy": 2.0, "tag": "v1", "gigabytes": 4.0, "preset": "large", "debug": true}
	templates := chart(func(v map[string]any) (map[string]any, error) {
		spec := map[string]any{
			"replicas": v["replicas"], "image": fmt.Sprint("app:", v["tag"]), "mebibytes": v["gigabytes"].(float64) * 1024,
			"cpu": map[any]string{"small": "1", "large": "8"}[v["preset"]], "fixed": "always", "level": "info",
		}
		if v["debug"] == true {
			spec["level"] = "trace"
		}
		return spec, nil
	})
	for _, want := range []trace.Link{
		{Field: field("replicas"), Value: tree.Path{"replicas"}, Flow: trace.Copied},
		{Field: field("image"), Value: tree.Path{"tag"}, Flow: trace.Computed},
		{Field: field("mebibytes"), Value: tree.Path{"gigabytes"}, Flow: trace.Computed},
		{Field: field("cpu"), Value: tree.Path{"preset"}, Flow: trace.Selected},
		{Field: field("fixed")},
		{Field: field("level")},
	} {
		t.Run(want.Field.Path.Key(), func(t *testing.T) {
			tracer, _ := templates.tracer(t, effective, tree.Change{Path: tree.Path{"preset"}, Value: "small"})
			var links []trace.Link
			if want.Value != nil {
				links = append(links, want)
			}
			if diff := cmp.Diff(links, tracer.Sources(want.Field)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOneRenderTracesAllCopies(t *testing.T) {
	templates := chart(func(v map[string]any) (map[string]any, error) { return v, nil })
	tracer, renders := templates.tracer(t, map[string]any{"a": "1Gi", "b": "1Gi", "c": "word"})
	tracer.Prepare(field())
	if links := tracer.Sources(field()); len(links) != 3 || *renders != 1 {
		t.Errorf("%d renders gave %v", *renders, links)
	}
}

func TestAValueThatTheChartValidatesHidesNoOther(t *testing.T) {
	templates := chart(func(v map[string]any) (map[string]any, error) {
		if v["mode"] != "web" {
			return nil, errors.New("unknown mode")
		}
		return map[string]any{"name": v["name"]}, nil
	})
	tracer, _ := templates.tracer(t, map[string]any{"mode": "web", "name": "web"})
	if links := tracer.Sources(field("name")); len(links) != 1 || links[0].Value.String() != "name" {
		t.Errorf("got %v", links)
	}
}

func TestPassThrough(t *testing.T) {
	templates := chart(func(v map[string]any) (map[string]any, error) {
		strategy := v["strategy"].(map[string]any)
		if len(strategy) == 0 {
			strategy = map[string]any{"type": "RollingUpdate"}
		}
		return map[string]any{"resources": v["size"], "strategy": strategy}, nil
	})
	tracer, _ := templates.tracer(t, map[string]any{"size": map[string]any{}, "strategy": map[string]any{}, "unused": map[string]any{}})
	for _, want := range []trace.Link{
		{Field: field("resources"), Value: tree.Path{"size"}, Flow: trace.PassedThrough},
		{Field: field("strategy"), Value: tree.Path{"strategy"}, Flow: trace.ReplacesContent},
	} {
		if got, _ := tracer.PassThrough(want.Field.Child("new", "key")); !cmp.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if got, found := tracer.PassThrough(field("affinity")); found {
		t.Errorf("nothing reaches affinity, but got %v", got)
	}
}

func TestInfluencingFindsAValueThatIsEncoded(t *testing.T) {
	templates := chart(func(v map[string]any) (map[string]any, error) {
		return map[string]any{"secret": fmt.Sprintf("%x", v["password"]), "host": v["host"]}, nil
	})
	tracer, _ := templates.tracer(t, map[string]any{"host": "db", "password": "swordfish"})
	if got := tracer.Influencing([]tree.Path{{"host"}, {"password"}}, field("secret")); !cmp.Equal(got, []tree.Path{{"password"}}) {
		t.Errorf("got %v", got)
	}
}

func TestInfluencingCountsWhatItHadNoRendersFor(t *testing.T) {
	effective, paths := map[string]any{}, []tree.Path{}
	for i := range 100 {
		key := strings.Repeat("k", i+1)
		effective[key], paths = "text", append(paths, tree.Path{key})
	}
	tracer, renders := chart(func(v map[string]any) (map[string]any, error) { return v, nil }).tracer(t, effective)
	if got := tracer.Influencing(paths, field()); len(got) != len(paths) || *renders >= len(paths) {
		t.Errorf("%d of %d values, in %d renders", len(got), len(paths), *renders)
	}
}

func TestIndexOfTellsNamesakesApart(t *testing.T) {
	var objects []rehearse.Object
	for _, id := range [][2]string{{"serving.knative.dev/v1", ""}, {"v1", ""}, {"v1", "other"}} {
		objects = append(objects, rehearse.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": id[0], "kind": "Service", "metadata": map[string]any{"name": "web", "namespace": id[1]},
		}}})
	}
	for id, want := range map[[2]string]int{{"serving.knative.dev", "team"}: 0, {"", "team"}: 1, {"", "other"}: 2, {"example.com", "team"}: -1} {
		ref := cause.Ref{Kind: schema.GroupKind{Group: id[0], Kind: "Service"}, Namespace: id[1], Name: "web"}
		if got := trace.IndexOf(objects, ref); got != want {
			t.Errorf("%v is at %d, want %d", ref, got, want)
		}
	}
}
