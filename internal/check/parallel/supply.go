package parallel

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/workload"
)

// supplyOf counts the pods that have accelerators.
func (r release) supplyOf(object int, sets []workload.PodSet) (all supply) {
	var counts []string
	for _, set := range sets {
		pod, each := trace.Field{Object: object, Path: tree.ParseField(set.SpecPath())}, 0
		for _, stated := range tree.Containers(set, r[object].Object) {
			own := r.supplyOfContainer(pod, trace.Field{Object: object, Path: stated.Resources})
			each, all.fields = each+own.accelerators, append(all.fields, own.fields...)
		}
		if pods := set.Count; each > 0 {
			if set.CountPath == "" {
				pods = max(pods, 1)
			}
			all.pods, all.accelerators, counts = all.pods+pods, all.accelerators+pods*each, append(counts, set.GroupPath, set.CountPath)
		}
	}
	all.fields = slices.Compact(slices.Sorted(slices.Values(all.fields)))
	for _, path := range counts {
		if path != "" && !slices.Contains(all.fields, path) {
			all.fields = append(all.fields, path)
		}
	}
	return all
}

func (r release) supplyOfContainer(pod, resources trace.Field) supply {
	own := supply{pods: 1}
	limits, _ := r.get(resources.Child("limits")).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if grant.IsCard(name) {
			own.accelerators += r.number(resources.Child("limits", name), 0)
			own.fields = append(own.fields, fmt.Sprintf("%s.limits[%s]", resources.Path, name))
		}
	}
	for _, used := range r.items(resources.Child("claims")) {
		for _, claim := range r.items(pod.Child("resourceClaims")) {
			if r.text(claim.Child("name")) == r.text(used.Child("name")) {
				own.accelerators += r.claimed(claim)
			}
		}
	}
	return own
}

// claimed is the number of devices of a pod's claim, or 0 if the release does not state it.
func (r release) claimed(claim trace.Field) (devices int) {
	spec, found := r.named("ResourceClaim", claim.Child("resourceClaimName"))
	if !found {
		if spec, found = r.named("ResourceClaimTemplate", claim.Child("resourceClaimTemplateName")); !found {
			return 0
		}
		spec = spec.Child("spec")
	}
	for _, request := range r.items(spec.Child("spec", "devices", "requests")) {
		if r.get(request.Child("exactly")) == nil || r.text(request.Child("exactly", "allocationMode")) == "All" {
			return 0
		}
		devices += r.number(request.Child("exactly", "count"), 1)
	}
	return devices
}

// copies is the count that all pod sets share, if it multiplies whole groups, and else 0.
func (r release) copies(object int, sets []workload.PodSet) int {
	path := sets[0].CountPath
	if path == "" || slices.ContainsFunc(sets, func(set workload.PodSet) bool { return set.CountPath != path || set.GroupPath == path }) {
		return 0
	}
	return r.number(trace.Field{Object: object, Path: tree.ParseField(path)}, 1)
}

func (r release) oneCopy(object int, sets []workload.PodSet, all supply) supply {
	copies := r.copies(object, sets)
	if copies == 0 {
		return all
	}
	fields := slices.DeleteFunc(slices.Clone(all.fields), func(field string) bool { return field == sets[0].CountPath })
	return supply{all.pods / copies, all.accelerators / copies, fields}
}
