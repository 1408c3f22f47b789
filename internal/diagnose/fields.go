package diagnose

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/check/tree"
)

// eachContainer visits the declared containers. A pod may have more, and in another order, if a webhook adds some.
func (w *workload) eachContainer(visit func(path string, container map[string]any)) {
	for _, set := range w.kind.PodSets(w.Unstructured) {
		for _, list := range []string{"initContainers", "containers"} {
			path := set.SpecPath() + "." + list
			value, _ := tree.ParseField(path).Get(w.Object)
			items, _ := value.([]any)
			for i, item := range items {
				if container, ok := item.(map[string]any); ok {
					visit(fmt.Sprintf("%s[%d]", path, i), container)
				}
			}
		}
	}
}

// containerField is the path of a field of a container, or nothing if the chart does not declare that container.
func (w *workload) containerField(name, field string) (paths []string) {
	w.eachContainer(func(path string, container map[string]any) {
		if container["name"] == name {
			paths = append(paths, path+"."+field)
		}
	})
	return paths
}

// resourceFields are where the containers set their "requests" or "limits" of a resource. A limit stands in for a missing request.
func (w *workload) resourceFields(side, resource string) (paths []string) {
	w.eachContainer(func(path string, container map[string]any) {
		for _, side := range []string{side, "limits"} {
			if _, found, _ := unstructured.NestedFieldNoCopy(container, "resources", side, resource); found {
				paths = append(paths, fmt.Sprintf("%s.resources.%s[%s]", path, side, resource))
				return
			}
		}
	})
	return paths
}
