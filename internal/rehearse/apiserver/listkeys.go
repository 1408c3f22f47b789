package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// identifying are the fields by which server-side apply tells the items of built-in lists apart.
// A test holds them against Kubernetes' schema.
var identifying = []string{"name", "containerPort", "port", "mountPath", "devicePath", "ip", "topologyKey", "uid", "type", "key"}

// checkListKeys refuses lists whose items server-side apply cannot tell apart. Only the schema
// knows which lists have keys, and it is read only when some list has items that look alike.
func (r *request) checkListKeys() {
	if r.kind.strategy == nil || r.kind.gvk.GroupKind() == snapshot.CRD || !hasLookalikes(r.manifest.Object) {
		return
	}
	_, err := r.kind.typeConverter().ObjectToTyped(r.manifest)
	var errs typed.ValidationErrors
	if !errors.As(err, &errs) {
		return
	}
	for _, each := range errs {
		path := indexedPath(r.manifest.Object, each.Path)
		c := cause.Cause{Rule: cause.Invalid{}, Detail: path + ": " + clip(each.ErrorMessage), Fields: []string{path}, Container: containerAt(r.manifest, path)}
		if selector, ok := strings.CutPrefix(each.ErrorMessage, "duplicate entries for key "); ok {
			c.Rule, c.Detail = cause.DuplicateEntry{List: path}, strings.Trim(selector, "[=]")
		}
		r.add(c)
	}
}

// unkeyed are the common lists whose items may repeat.
var unkeyed = map[string]bool{
	"args": true, "command": true, "tolerations": true, "matchExpressions": true, "metrics": true,
	"policies": true, "subjects": true, "items": true,
}

func hasLookalikes(manifest map[string]any) (found bool) {
	walk(nil, manifest, func(steps []any, name string, value any) {
		if list, ok := value.([]any); ok && !unkeyed[name] {
			// Decoding takes a list for binary data, which the schema does not.
			found = found || repeats(name, list) || len(steps) == 2 && (steps[0] == "data" || steps[0] == "binaryData")
		}
	})
	return found
}

func repeats(listName string, list []any) bool {
	seen := map[any]bool{}
	for _, item := range list {
		ids := []any{item}
		switch item := item.(type) {
		case nil:
			return true
		case []any:
			continue
		case map[string]any:
			ids = identities(listName, item)
		}
		for _, id := range ids {
			if seen[id] {
				return true
			}
			seen[id] = true
		}
	}
	return false
}

func identities(listName string, item map[string]any) []any {
	var ids []any
	for _, name := range identifying {
		// One volume is often mounted twice, and one port is often served over TCP and UDP.
		if value, set := item[name]; set && (listName != "volumeMounts" || name != "name") {
			protocol, _ := item["protocol"].(string)
			ids = append(ids, fmt.Sprint(name, "=", value, "/", cmp.Or(protocol, "TCP")))
		}
	}
	if len(item) == 0 {
		return []any{"{}"}
	}
	return ids
}
