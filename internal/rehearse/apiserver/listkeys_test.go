package apiserver

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// The schema is consulted only after hasLookalikes, which must therefore notice a repeat in every keyed list.
func TestEveryKeyedListIsNoticed(t *testing.T) {
	pod, err := builtInTypes().ObjectToTyped(&corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}})
	if err != nil {
		t.Fatal(err)
	}
	keyed := 0
	for _, definition := range pod.Schema().Types {
		if definition.Map == nil || !strings.Contains(definition.Name, ".v1.") && !strings.Contains(definition.Name, ".v2.") ||
			!isShipped(definition.Name) {
			continue
		}
		for _, field := range definition.Map.Fields {
			list := field.Type.Inlined.List
			if list == nil || list.ElementRelationship != schema.Associative {
				continue
			}
			keyed++
			var item any = "same"
			if len(list.Keys) > 0 {
				item = map[string]any{}
				for _, key := range list.Keys {
					item.(map[string]any)[key] = "same"
				}
			}
			if !hasLookalikes(map[string]any{field.Name: []any{item, item}}) {
				t.Errorf("a repeat in %s.%s, with keys %v, goes unnoticed", definition.Name, field.Name, list.Keys)
			}
		}
	}
	if keyed == 0 {
		t.Error("the schema has no keyed list")
	}
}

// isShipped leaves out the types that only the control plane writes.
func isShipped(typeName string) bool {
	return !slices.ContainsFunc([]string{"Status", "PodVolumeHealth", ".apiserverinternal.", ".storagemigration."}, func(part string) bool {
		return strings.Contains(typeName, part)
	})
}
