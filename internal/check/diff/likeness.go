package diff

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/check/tree"
)

// likeness counts the scalars of a manifest that a live object has too, less those that it has otherwise.
// What only the live object has does not count, since defaults and webhooks add to it.
func likeness(stated, live any) (score int) {
	switch stated := stated.(type) {
	case nil:
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, field := range stated {
			score += likeness(field, fields[key])
		}
	case []any:
		items, _ := live.([]any)
		for i, item := range stated {
			if i < len(items) {
				score += likeness(item, items[i])
			} else {
				score += likeness(item, nil)
			}
		}
	default:
		return scalarLikeness(tree.Text(stated), live)
	}
	return score
}

func scalarLikeness(stated string, live any) int {
	switch {
	// The API server leaves out most fields that have their zero value.
	case live == nil && (stated == "" || stated == "0" || stated == "false"):
		return 0
	case live != nil && (stated == tree.Text(live) || isCanonical(stated, live)):
		return 1
	}
	return -1
}

// isCanonical is true if live is how the API server writes a quantity, as 500m for 0.5.
func isCanonical(stated string, live any) bool {
	const longestQuantity = 24
	if len(stated) > longestQuantity {
		return false
	}
	quantity, err := resource.ParseQuantity(stated)
	return err == nil && quantity.String() == live
}

// asStated gives a live Secret its data as stringData too, which is only ever written.
func asStated(live *unstructured.Unstructured) map[string]any {
	if !conceal.IsSecret(live.Object) {
		return live.Object
	}
	data, _ := live.Object["data"].(map[string]any)
	secret, texts := maps.Clone(live.Object), map[string]any{}
	for key, datum := range data {
		text, _ := base64.StdEncoding.DecodeString(tree.Text(datum)) // What does not decode is like no manifest.
		texts[key] = string(text)
	}
	secret["stringData"] = texts
	return secret
}
