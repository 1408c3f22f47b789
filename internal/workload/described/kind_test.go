package described_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

func object(t *testing.T, manifest string) *unstructured.Unstructured {
	parsed := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func registry(t *testing.T, text string) workload.Registry {
	descriptions, err := kinds.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return kinds.With(descriptions...)
}

func TestPodSetsAreFound(t *testing.T) {
	only := func(paths ...string) *workload.Parts {
		return &workload.Parts{Containers: []workload.Container{{Path: paths[0], ResourcesPath: paths[1]}}}
	}
	for _, c := range []struct {
		set, spec string
		want      []workload.PodSet
	}{
		{"template: spec.template, replicas: spec.size", "{template: {}, size: 3}", []workload.PodSet{{TemplatePath: "spec.template", CountPath: "spec.size", Count: 3}}},
		{"template: spec.template, replicas: spec.size", "{template: {}, size: auto}", []workload.PodSet{{TemplatePath: "spec.template", CountPath: "spec.size"}}},
		{"template: spec.template, replicas: spec.size", "{template: {}, size: -2}", []workload.PodSet{{TemplatePath: "spec.template", CountPath: "spec.size"}}},
		{"template: spec.template, defaultReplicas: 2", "{template: {}}", []workload.PodSet{{TemplatePath: "spec.template", Count: 2}}},
		{"template: spec.template", "{template: text}", nil},
		{"at: spec.*, template: ., replicas: size, oneModel: true", "{a.b: {}, c: 1}", []workload.PodSet{
			{TemplatePath: "spec[a.b]", CountPath: "spec[a.b].size", GroupPath: "spec[a.b].size", Count: 1},
		}},
		{"at: spec.*, template: .", "[" + strings.Repeat("{},", 201) + "]", nil},
		{"at: spec.pooler, resources: resources", "{}", nil},
		{"resources: spec.size", "{}", []workload.PodSet{{TemplatePath: "spec.size", Count: 1, Parts: only("spec", "spec.size")}}},
		{"containers: spec.main", "{main: {name: a}}", []workload.PodSet{{TemplatePath: "spec.main", Count: 1, Parts: only("spec.main", "spec.main.resources")}}},
		{"containers: spec.all", "{all: [{name: a}]}", []workload.PodSet{{TemplatePath: "spec.all", Count: 1, Parts: only("spec.all[0]", "spec.all[0].resources")}}},
		{"podSpec: spec, resources: spec.*.resources", "{containers: [{}], logger: {}, model: {resources: {}}}", []workload.PodSet{{
			TemplatePath: "spec", Count: 1, Parts: &workload.Parts{SpecPath: "spec", Containers: []workload.Container{
				{Path: "spec.containers[0]", ResourcesPath: "spec.containers[0].resources"}, {Path: "spec.model", ResourcesPath: "spec.model.resources"},
			}},
		}}},
	} {
		got := registry(t, names+"podSets: [{"+c.set+"}]").PodSets(object(t, "{apiVersion: example.com/v1, kind: Pool, spec: "+c.spec+"}"))
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s in %.100s: %s", c.set, c.spec, diff)
		}
	}
}

func TestStatus(t *testing.T) {
	const (
		rollout = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {uid: a, generation: 2}, spec: {template: {}, replicas: %d}, status: {phase: %s, observedGeneration: '%d'}}"
		job     = "{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {uid: a}, spec: {pytorchReplicaSpecs: {Worker: {template: {}}}}, status: {conditions: [{type: %s, status: 'True', message: why}]}}"
	)
	for _, c := range []struct {
		manifest, pods, want string
	}{
		{fmt.Sprintf(rollout, 2, "Healthy", 2), "True True", "done"},
		{fmt.Sprintf(rollout, 2, "Paused", 2), "True True True", "done"},
		{fmt.Sprintf(rollout, 2, "Healthy", 1), "True True", ""},
		{fmt.Sprintf(rollout, 2, "Progressing", 2), "True True", ""},
		{fmt.Sprintf(rollout, 2, "Healthy", 2), "True", ""},
		{fmt.Sprintf(rollout, 2, "Healthy", 2), "True True False", ""},
		{fmt.Sprintf(rollout, 0, "Healthy", 2), "True", "done suspended"},
		{fmt.Sprintf(job, "Running"), "True", "done"},
		{fmt.Sprintf(job, "Succeeded"), "", "done"},
		{fmt.Sprintf(job, "Failed"), "False", "why"},
	} {
		var pods []metav1.Object
		for ready := range strings.FieldsSeq(c.pods) {
			pods = append(pods, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{UID: "a"}}},
				Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionStatus(ready)}}},
			})
		}
		live := object(t, c.manifest)
		s := kinds.Shipped().Of(live).Status(live, workload.Live{Objects: map[schema.GroupKind][]metav1.Object{workload.PodKind: pods}})
		if got := map[bool]string{true: "done"}[s.Done] + map[bool]string{true: " suspended"}[s.Suspended] + s.Failure; got != c.want {
			t.Errorf("%s with pods %q: got %q, want %q", c.manifest, c.pods, got, c.want)
		}
	}
}

func TestAStopSetsAnAnnotationWithDots(t *testing.T) {
	stop := kinds.Shipped().Get(schema.GroupKind{Group: "postgresql.cnpg.io", Kind: "Cluster"}).Stop[0]
	if !slices.Equal(stop.Fields(), []string{"metadata", "annotations", "cnpg.io/hibernation"}) || stop.Value != "on" {
		t.Errorf("got %+v", stop)
	}
}

func TestADescriptionReplacesAShippedOneButNoModel(t *testing.T) {
	for _, about := range []string{"kind: RayCluster\nplural: others", "kind: Other\nplural: rayclusters"} {
		text := "group: ray.io\nversions: [v2]\npodSets: [{template: a}]\n" + about
		if _, err := kinds.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), "has a model") {
			t.Errorf("%s: got %v", about, err)
		}
		// A kind may get its model after a server has stored a description of it.
		if stored, err := kinds.FromDescriptions([]string{text}); err != nil || !slices.Equal(stored, kinds.Shipped()) {
			t.Errorf("%s: a stored description took the place of the model: %v", about, err)
		}
	}
	const text = "group: serving.kserve.io\nversions: [v1alpha2, v1]\nkind: LLMInferenceService\nplural: llminferenceservices\npodSets: [{template: a}]\n"
	sent := kinds.Descriptions(registry(t, text))
	received, err := kinds.FromDescriptions(sent)
	if err != nil || !slices.Equal(sent, []string{text}) {
		t.Fatalf("sent %q: %v", sent, err)
	}
	for version, want := range map[string]bool{"v1alpha1": false, "v1alpha2": true, "v1": true} {
		kind := received.Of(object(t, "{kind: LLMInferenceService, apiVersion: serving.kserve.io/"+version+"}"))
		if (kind != nil) != want || want && kind.Description != text {
			t.Errorf("%s: got %+v", version, kind)
		}
	}
}
