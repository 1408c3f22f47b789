package cli

import (
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/capacity"
)

func TestCapacityListsEachDevice(t *testing.T) {
	var out strings.Builder
	err := writeCapacity(&out, &capacity.Capacity{Nodes: []capacity.NodeCapacity{{
		Name: "a", Resources: []capacity.ResourceUse{{Resource: "cpu"}},
		Devices: []capacity.DeviceCapacity{
			{Name: "one", Classes: []string{"gpu"}, Model: "Large", Memory: 80 << 30, HeldBy: capacity.Workspaces},
			{Name: "two", Classes: []string{"gpu"}, Taints: []string{"repair:NoSchedule"}},
		},
	}}})
	const want = "a one gpu Large 80Gi another workspace's a two gpu free, taint repair:NoSchedule"
	if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.Contains(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCapacityDrawsHowCardsAreShared(t *testing.T) {
	var out strings.Builder
	err := writeSharing(&out, []capacity.Sharing{{
		Resource: "nvidia.com/gpu", Total: 8, Free: 1, SharedCards: capacity.SharedCards{Guaranteed: 6, Held: 7, Borrowed: 3, Idle: 1, Unmeasured: 5, Waiting: 2},
		Workspaces: []capacity.WorkspaceShare{
			{Workspace: "lab", Ceiling: new(6.0), SharedCards: capacity.SharedCards{Guaranteed: 4, Held: 2, Idle: 1}},
			{SharedCards: capacity.SharedCards{Guaranteed: 2, Held: 5, Borrowed: 3, Unmeasured: 5, Waiting: 2}},
		},
	}})
	const want = "lab 4 6 2 0 1 0 ##zz.... (all others) 2 no limit 5 3 unmeasured 2 ####++++++>>>> (cluster) 6 7 3 1 (5 unmeasured) 2 ######++++++zz-->>>>"
	if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.Contains(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
