package apiserver_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

var mutationShare = flag.Float64("mutations", 0.03, "the share of all single-field mutations to compare with the cluster")

// mutate compares the model with the cluster on manifests that differ from a valid one in one field,
// first as new objects and then as updates.
func (c *cluster) mutate(t *testing.T) {
	text, err := os.ReadFile("testdata/elaborate.yaml")
	must(t, err)
	var originals []json.RawMessage
	must(t, yaml.Unmarshal(text, &originals))
	namespace, random := c.Namespace(t), rand.New(rand.NewPCG(1, 1))
	c.helm.Namespace = namespace
	version, err := c.Client.Discovery().ServerVersion()
	must(t, err)
	definition := example(t, namespace, "{kind: CustomResourceDefinition}")
	must(t, c.send(t, step{}, nil, definition))

	var compared, refused int
	for _, changes := range originals {
		original, live := example(t, namespace, string(changes)), map[string]*unstructured.Unstructured{"definition": definition}
		for _, operation := range []string{"create", "update"} {
			if operation == "update" {
				must(t, c.send(t, step{}, nil, original))
				live["original"] = original
			}
			snap := c.snapshot(t, namespace, live)
			snap.Version = version.GitVersion
			mutations("", original.Object, func(change string, content any) {
				if random.Float64() >= *mutationShare {
					return
				}
				mutant := &unstructured.Unstructured{Object: content.(map[string]any)}
				result, err := serve(snap, namespace).Apply(mutant, helm), c.dryRun(t, namespace, original, mutant)
				if compared++; err != nil {
					refused++
				}
				if result.Refused() != (err != nil) {
					t.Errorf("%s %s with %s:\ncluster: %.300v\nBerth: %+v", operation, original.GetKind(), change, err, result.Causes)
				}
			})
		}
	}
	t.Logf("compared %d mutations with Kubernetes %s, which refused %d", compared, version.GitVersion, refused)
}

func (c *cluster) dryRun(t *testing.T, namespace string, original, mutant *unstructured.Unstructured) error {
	mapping, err := c.mapper.RESTMapping(original.GroupVersionKind().GroupKind())
	if err != nil {
		c.mapper.Reset()
		mapping, err = c.mapper.RESTMapping(original.GroupVersionKind().GroupKind())
	}
	must(t, err)
	_, err = c.Dynamic.Resource(mapping.Resource).Namespace(namespace).Apply(t.Context(), mutant.GetName(), mutant, metav1.ApplyOptions{FieldManager: "helm", DryRun: []string{metav1.DryRunAll}})
	return err
}

var oddValues = []any{
	nil, "", "x", "7", "1x", "Not valid!", "None", strings.Repeat("a", 64), true,
	int64(0), int64(-1), int64(7), int64(70000), int64(1 << 33), 0.5, map[string]any{}, []any{},
}

// mutations yields copies of a value that each differ from it in one place.
func mutations(path string, value any, yield func(change string, mutant any)) {
	if path == ".kind" || path == ".apiVersion" {
		return
	}
	if path != "" {
		for _, odd := range oddValues {
			yield(fmt.Sprintf("%s = %#v", path, odd), odd)
		}
	}
	switch value := value.(type) {
	case map[string]any:
		with := func(name string, v any) map[string]any {
			changed := maps.Clone(value)
			changed[name] = v
			return changed
		}
		yield(path+".surplus", with("surplus", "x"))
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if without := with(name, nil); name != "kind" && name != "apiVersion" || path != "" {
				delete(without, name)
				yield("no "+path+"."+name, without)
			}
			mutations(path+"."+name, value[name], func(change string, v any) { yield(change, with(name, v)) })
		}
	case []any:
		for i, item := range value {
			yield(fmt.Sprintf("%s[%d] twice", path, i), append(slices.Clone(value), item))
			mutations(fmt.Sprintf("%s[%d]", path, i), item, func(change string, v any) { yield(change, slices.Replace(slices.Clone(value), i, i+1, v)) })
		}
	}
}
