package snapshot

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/workload/kinds"
)

// keepProgress keeps how far an operator has got with a workload. These texts are the operator's own states and names.
func keepProgress(object, kept *unstructured.Unstructured) {
	kind := kinds.All.Of(object)
	if kind == nil {
		return
	}
	for _, field := range kind.Progress {
		if path := strings.Split(field, "."); text(object, path...) != "" {
			_ = unstructured.SetNestedField(kept.Object, text(object, path...), path...) // The copy has only maps on the way.
		}
	}
}
