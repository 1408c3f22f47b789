package rehearse_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// packs tries every way to put pods on nodes.
func packs(pods, free []int) bool {
	for i := 0; len(pods) > 0 && i < len(free); i++ {
		free[i] -= pods[0]
		fits := free[i] >= 0 && packs(pods[1:], free)
		if free[i] += pods[0]; fits {
			return true
		}
	}
	return len(pods) == 0
}

// packsInTurn gives each pod, from the largest down, the first node with room.
func packsInTurn(pods, free []int) bool {
	free = slices.Clone(free)
	for _, pod := range slices.Backward(slices.Sorted(slices.Values(pods))) {
		i := slices.IndexFunc(free, func(room int) bool { return room >= pod })
		if i < 0 {
			return false
		}
		free[i] -= pod
	}
	return true
}

// Each release is checked either beside the holds so far, or alone and then by arithmetic, as when they came during its check.
func TestReleasesAreAcceptedOnlyIfAllCanFit(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(2, 8), 1, 3).Draw(r, "nodes")
		var nodes []string
		for i, size := range sizes {
			nodes = append(nodes, node(fmt.Sprint("n", i), size))
		}
		snap, holds, accepted := cluster(r, nodes...), []held.Hold{}, []int{}
		for i := range 4 {
			wanted := cpus(rapid.IntRange(1, 2).Draw(r, "replicas"), rapid.IntRange(1, 5).Draw(r, "cpus"))
			wanted.name = fmt.Sprint("app", i)
			release, all := named(wanted.name, manifests(r, wanted.manifest())), accepted
			for range wanted.replicas {
				all = append(all, wanted.milliCPU/1000)
			}
			inFlight, result := rehearse.NewWorld(snap).WithInFlight("team", holds), run(t, snap, release)
			if rapid.Bool().Draw(r, "beside") || len(cause.Failures(result.Causes)) > 0 || !result.HasRoomBeside(totalsOf(holds...)) && !inFlight.HasRoomFor(t.Context(), result) {
				var err error
				if result, err = inFlight.Apply(t.Context(), snap, release); err != nil {
					r.Fatal(err)
				}
			}
			runs := len(cause.Failures(result.Causes)) == 0
			if runs && !packs(all, sizes) || !runs && packsInTurn(all, sizes) {
				r.Fatalf("pods %v on nodes %v: accepted is %t", all, sizes, runs)
			}
			if runs {
				holds, accepted = append(holds, result.Hold()), all
			}
		}
	})
}
