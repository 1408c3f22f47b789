package diagnose

import (
	"slices"
	"testing"
)

func TestAQuantityInAnotherSpellingIsNoDrift(t *testing.T) {
	spec := func(cpu, gpus, memory, tag any) map[string]any {
		return map[string]any{"tag": tag, "resources": map[string]any{"limits": map[string]any{"cpu": cpu, "nvidia.com/gpu": gpus, "memory": memory}}}
	}
	got := differences("spec", spec("500m", "1", "1Gi", "1.0"), spec(0.5, int64(1), "2Gi", "1"))
	if want := []string{"spec.resources.limits.memory", "spec.tag"}; !slices.Equal(got, want) {
		t.Errorf("the differences are %v, want %v", got, want)
	}
}
