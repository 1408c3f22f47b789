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
