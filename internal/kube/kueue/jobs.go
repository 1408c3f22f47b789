package kueue

import (
	"maps"
	"slices"
)

// Jobs are the resources that Kueue suspends and admits whole, by API group.
var Jobs = map[string][]string{
	"batch":                  {"jobs"},
	"jobset.x-k8s.io":        {"jobsets"},
	"kubeflow.org":           {"jaxjobs", "mpijobs", "paddlejobs", "pytorchjobs", "tfjobs", "xgboostjobs"},
	"ray.io":                 {"rayclusters", "rayjobs", "rayservices"},
	"sparkoperator.k8s.io":   {"sparkapplications"},
	"trainer.kubeflow.org":   {"trainjobs"},
	"workload.codeflare.dev": {"appwrappers"},
}

// JobGroups are the groups of Jobs, sorted.
func JobGroups() []string { return slices.Sorted(maps.Keys(Jobs)) }
