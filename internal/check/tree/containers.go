package tree

import "github.com/berth-sh/berth/internal/workload"

// Container is where an object states a container of a pod set, and its resources.
type Container struct{ Path, Resources Path }

// Containers are those of a pod set, without its init containers.
func Containers(set workload.PodSet, object map[string]any) (containers []Container) {
	if set.Parts == nil {
		return listed(set, object, "containers")
	}
	for _, part := range set.Parts.Containers {
		containers = append(containers, Container{ParseField(part.Path), ParseField(part.ResourcesPath)})
	}
	return containers
}

// AllContainers begins with the init containers.
func AllContainers(set workload.PodSet, object map[string]any) []Container {
	return append(listed(set, object, "initContainers"), Containers(set, object)...)
}

func listed(set workload.PodSet, object map[string]any, key string) (containers []Container) {
	list := ParseField(set.SpecPath()).Child(key)
	node, _ := list.Get(object)
	items, _ := node.([]any)
	for i := range items {
		containers = append(containers, Container{list.Child(i), list.Child(i, "resources")})
	}
	return containers
}
