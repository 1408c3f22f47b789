package fix

import (
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/wording"
)

// resizing holds the resources of one workload that were changed each way.
type resizing struct {
	workload        *subject
	lowered, raised map[string]bool
}

// resizingCosts words all that the remedies do to a workload at once, and names together the workloads that fare alike.
func resizingCosts(remedies []remedy) []string {
	var totals []resizing
	for _, r := range remedies {
		for _, one := range r.resized {
			i := slices.IndexFunc(totals, func(total resizing) bool { return total.workload.index == one.workload.index })
			if i < 0 {
				i, totals = len(totals), append(totals, resizing{one.workload, map[string]bool{}, map[string]bool{}})
			}
			maps.Copy(totals[i].lowered, one.lowered)
			maps.Copy(totals[i].raised, one.raised)
		}
	}
	var effects []string
	hit := map[string][]string{}
	for _, total := range totals {
		if effect := total.effect(); effect != "" {
			if hit[effect] = append(hit[effect], total.workload.String()); len(hit[effect]) == 1 {
				effects = append(effects, effect)
			}
		}
	}
	for i, effect := range effects {
		if effects[i] = hit[effect][0] + " " + effect; len(hit[effect]) > 1 {
			effects[i] = "each of " + wording.Enumerate(abridged(hit[effect], "%d more")) + " " + effect
		}
	}
	return effects
}

// effect says what the workload has less of, or else what it reserves more of.
func (r resizing) effect() string {
	less := "gets " + wording.Less(slices.Sorted(maps.Keys(r.lowered))...)
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Keys(r.lowered)), isDevice):
		return less + ": its model must still fit, and any setting that counts GPUs must match"
	case r.lowered[string(gpu.Memory)]:
		return less + ", which its model must still fit into"
	case r.lowered["memory"]:
		return less + ", and may be killed if it needs more"
	case r.lowered["ephemeral-storage"]:
		return less + ", and may be evicted if it writes more"
	case len(r.lowered) > 0:
		return less + ", and may be slower"
	case len(r.raised) > 0:
		return "reserves more " + wording.Resources(slices.Sorted(maps.Keys(r.raised))...)
	}
	return ""
}
