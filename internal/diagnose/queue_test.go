package diagnose

import "testing"

func TestNeverAdmitted(t *testing.T) {
	const (
		main   = "couldn't assign flavors to pod set main: "
		unused = "insufficient unused quota for cpu in flavor a, 2 more needed"
		beyond = "insufficient quota for cpu in flavor b, previously considered podsets requests (0) + current podset request (3) > maximum capacity (2)"
	)
	for message, want := range map[string]bool{
		main + unused:                        false,
		main + beyond:                        true,
		main + beyond + ", " + unused:        false,
		main + unused + "; " + main + beyond: true,
		main + "resource nvidia.com/gpu unavailable in ClusterQueue": true,
		main + "flavor a doesn't match node affinity":                true,
		"LocalQueue team doesn't exist":                              true,
		"Workload namespace doesn't match ClusterQueue selector":     true,
		"ClusterQueue main is inactive":                              false,
		"Kueue has not come to it yet":                               false,
	} {
		if neverAdmitted(message) != want {
			t.Errorf("%s: want %t", message, want)
		}
	}
}
