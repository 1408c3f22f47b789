package apiserver

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// The schema is consulted only after hasLookalikes, which must therefore notice a repeat in every keyed list.
func TestEveryKeyedListIsNoticed(t *testing.T) {
	keyed := 0
	for _, definition := range schemaOf(t, builtInTypes()).Types {
		if definition.Map == nil || !strings.Contains(definition.Name, ".v1.") && !strings.Contains(definition.Name, ".v2.") ||
			!isShipped(definition.Name) {
			continue
		}
		for _, field := range definition.Fields {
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
