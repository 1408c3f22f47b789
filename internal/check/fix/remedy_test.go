package fix_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/fix"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

type object = map[string]any

var web = cause.Ref{Kind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Namespace: "team", Name: "web"}

const container = "spec.template.spec.containers[0]"

// render stands in for a chart of one Deployment.
func render(given object) []rehearse.Object {
	main := object{"name": "main", "imagePullPolicy": given["pullPolicy"], "resources": given["resources"]}
	if given["privileged"] == true {
		main["securityContext"] = object{"privileged": true}
	}
	replicas, _ := given["replicas"].(float64)
	return []rehearse.Object{{Unstructured: &unstructured.Unstructured{Object: object{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": object{"name": "web"},
		"spec": object{"replicas": int64(max(replicas, 1)), "strategy": given["strategy"], "template": object{"spec": object{"containers": []any{main}}}},
	}}}}
}

// cluster stands in for a rehearsal. It is given a way to read the values.
type cluster func(value func(path string) string) []cause.Cause

func parse(t *testing.T, text string) (parsed object) {
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// search returns the layer of values that it finds, which is empty if there is no fix.
func (c cluster) search(t *testing.T, given string, misplaced ...fix.Misplaced) (object, fix.Solution) {
	effective := values.Merge(parse(t, "{replicas: 2, pullPolicy: Always, resources: {}, strategy: {}}"), parse(t, given))
	try := func(layer object) (*fix.Trial, error) {
		merged := values.Merge(effective, layer)
		causes := c(func(path string) string {
			value, _ := tree.ParseField(path).Get(merged)
			return tree.Text(value)
		})
		return &fix.Trial{Outcome: cause.Outcome{Causes: causes}, Objects: render(merged), Restarts: []cause.Ref{web}}, nil
	}
	first, _ := try(nil)
	tracer := trace.New(t.Context(), trace.Chart{
		Values: effective, Objects: first.Objects, Undeclared: func() []tree.Path { return nil },
		Render: func(layer object) ([]rehearse.Object, error) { return render(values.Merge(effective, layer)), nil },
	})
	solution, err := fix.Search(t.Context(), fix.Problem{
		Trial: first, Tracer: tracer, Snapshot: snapshot.Empty(), Kinds: kinds.Shipped(), Namespace: "team", Try: try, Given: parse(t, given), Misplaced: misplaced,
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree.Layer(effective, solution.Changes), solution
}

// quota has so much of a resource free, for all replicas together.
func quota(name, free string) cluster {
	return func(value func(string) string) []cause.Cause {
		request, replicas := "resources.requests["+name+"]", resource.MustParse(value("replicas"))
		short := cause.Shortfall{
			Holder:   cause.Ref{Kind: schema.GroupKind{Kind: "ResourceQuota"}, Namespace: "team", Name: "compute"},
			Resource: corev1.ResourceName("requests." + name), Needed: resource.MustParse(value(request)), Free: resource.MustParse(free),
		}
		if short.Needed.Mul(replicas.Value()); short.Needed.Cmp(short.Free) <= 0 || short.Needed.IsZero() {
			return nil
		}
		return []cause.Cause{{Rule: cause.QuotaExceeded, Object: web, Fields: []string{container + "." + request}, Shortfalls: []cause.Shortfall{short}}}
	}
}

// refuses gives a cause until a value is as wanted.
func refuses(refusal cause.Cause, path, wanted string) cluster {
	return func(value func(string) string) []cause.Cause {
		if value(path) == wanted {
			return nil
		}
		return []cause.Cause{refusal}
	}
}

func (c cluster) and(other cluster) cluster {
	return func(value func(string) string) []cause.Cause { return append(c(value), other(value)...) }
}

var unsupported = cause.Cause{Rule: cause.Invalid{Supported: []string{"Always", "Never"}}, Object: web, Fields: []string{container + ".imagePullPolicy"}}

func TestSearch(t *testing.T) {
	namesake := unsupported
	namesake.Object.Kind.Group = "example.com"
	losesData := cluster(func(value func(string) string) []cause.Cause {
		if value("replicas") == "2" {
			return nil
		}
		return []cause.Cause{cause.FromFinding(report.Finding{Severity: report.Warning, LosesData: true, Claims: []string{"data-1"}}, web)}
	})
	const oneGPU = "resources: {requests: {nvidia.com/gpu: 1}}"
	for name, test := range map[string]struct {
		cluster     cluster
		given, want string
	}{
		"lowers a request to its share of what is free": {quota("cpu", "3"), "resources: {requests: {cpu: 2}}", "resources: {requests: {cpu: 1.5}}"},
		"writes bytes with a unit":                      {quota("memory", "3Gi"), "resources: {requests: {memory: 2Gi}}", "resources: {requests: {memory: 1536Mi}}"},
		"corrects a unit before it lowers anything":     {quota("cpu", "3"), "resources: {requests: {cpu: 500}}", "resources: {requests: {cpu: 500m}}"},
		"runs fewer pods, since it splits no GPU":       {quota("nvidia.com/gpu", "1"), oneGPU, "replicas: 1"},
		"never takes the last GPU or the last pod":      {quota("nvidia.com/gpu", "0"), oneGPU, "{}"},
		"has no fix under an overdrawn quota":           {quota("cpu", "-1"), "resources: {requests: {cpu: 2}}", "{}"},
		"puts no data at stake":                         {quota("nvidia.com/gpu", "1").and(losesData), oneGPU, "{}"},
		"spells a value as the field supports it":       {refuses(unsupported, "pullPolicy", "Never"), "pullPolicy: never", "pullPolicy: Never"},
		"leaves alone a namesake in another group":      {refuses(namesake, "pullPolicy", "Never"), "pullPolicy: never", "{}"},
		"stops an old pod first": {
			refuses(cause.Cause{Rule: cause.QuotaHeldByOldPods, Object: web}, "strategy.rollingUpdate.maxSurge", "0"),
			"{}", "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}",
		},
		"clears independent causes together": {
			quota("cpu", "2").and(refuses(unsupported, "pullPolicy", "Never")),
			"{pullPolicy: never, resources: {requests: {cpu: 2}}}", "{pullPolicy: Never, resources: {requests: {cpu: 1}}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := test.cluster.search(t, test.given)
			if diff := cmp.Diff(parse(t, test.want), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnErrorThatCanBeClearedGetsAdviceWithoutAFix(t *testing.T) {
	hopeless := quota("nvidia.com/gpu", "0").and(refuses(unsupported, "pullPolicy", "Never"))
	layer, solution := hopeless.search(t, "{pullPolicy: never, resources: {requests: {nvidia.com/gpu: 1}}}")
	if len(layer) > 0 || solution.Advice[0] != "" || solution.Advice[1] == "" {
		t.Errorf("the fix is %v, and the advice %v", layer, solution.Advice)
	}
}

func TestAMisplacedKeyIsMovedUnlessThatLoosensSecurity(t *testing.T) {
	for key, moved := range map[string]bool{"harmless": true, "privileged": false} {
		needsKey := refuses(cause.Cause{Rule: cause.Invalid{}, Object: web}, key, "true")
		layer, _ := needsKey.search(t, "typo: true", fix.Misplaced{From: tree.Path{"typo"}, To: tree.Path{key}})
		if (layer[key] == true) != moved {
			t.Errorf("for %s, the fix is %v", key, layer)
		}
	}
}

func TestCorrectValuesTurnsNothingOff(t *testing.T) {
	given := object{"port": "80", "replicas": "0"}
	refused := report.Finding{Code: "values/schema", Severity: report.Error, Values: []report.Value{{Path: "port"}, {Path: "replicas"}}}
	changes, _ := fix.CorrectValues(t.Context(), fix.RenderFailure{Causes: []cause.Cause{cause.FromFinding(refused, cause.Ref{})}, Values: given, Given: given})
	if diff := cmp.Diff([]tree.Change{{Path: tree.Path{"port"}, Value: 80.0}}, changes); diff != "" {
		t.Error(diff)
	}
}
