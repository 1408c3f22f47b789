package diagnose

import (
	"fmt"

	"github.com/berth-sh/berth/internal/check/tree"
)

// containers are the declared ones. A pod may have more, and in another order, if a webhook adds some.
func (w *workload) containers() (all []tree.Container) {
	for _, set := range w.kind.PodSets(w.Unstructured) {
		all = append(all, tree.AllContainers(set, w.Object)...)
	}
	return all
}

// containerField is the path of a field of a container, or nothing if the chart does not declare that container.
func (w *workload) containerField(name, field string) (paths []string) {
	for _, container := range w.containers() {
		if stated, _ := container.Path.Child("name").Get(w.Object); stated == name {
			paths = append(paths, fmt.Sprintf("%s.%s", container.Path, field))
		}
	}
	return paths
}

// resourceFields are where the containers set their "requests" or "limits" of a resource. A limit stands in for a missing request.
func (w *workload) resourceFields(side, resource string) (paths []string) {
	for _, container := range w.containers() {
		for _, side := range []string{side, "limits"} {
			if _, found := container.Resources.Child(side, resource).Get(w.Object); found {
				paths = append(paths, fmt.Sprintf("%s.%s[%s]", container.Resources, side, resource))
				break
			}
		}
	}
	return paths
}
