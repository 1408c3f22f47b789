package capacity_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/capacity"
)

func TestSharingAddsUpAndNamesOthersOnlyToAdmins(t *testing.T) {
	const gpu = capacity.GPU
	snap := load(t, node("a", "nvidia.com/gpu: 12", "", ""),
		pod("mine", "one", "nvidia.com/gpu: 1", "", "nodeName: a", "Running"),
		pod("theirs", "two", "nvidia.com/gpu: 5", "", "nodeName: a", "Running"),
		pod("third", "three", "nvidia.com/gpu: 1", "", "nodeName: a", "Running"),
		pod("monitoring", "four", "nvidia.com/gpu: 2", "", "nodeName: a", "Running"))
	tenants := []capacity.Tenant{
		{Workspace: "idlers", Namespace: "third", Unlimited: sets.New(gpu), Measured: amounts{gpu: 3}, Idle: amounts{gpu: 3}},
		{Workspace: "plain", Namespace: "cpus"},
		{Workspace: "rivals", Namespace: "theirs", Guaranteed: amounts{gpu: 2}, Ceiling: amounts{gpu: 8}, Measured: amounts{gpu: 4}, InQueues: amounts{gpu: 1, "rivals.example/name": 1}},
		{Workspace: "us", Namespace: "mine", Guaranteed: amounts{gpu: 4}, Ceiling: amounts{gpu: 6}, InLine: amounts{gpu: 4}},
	}
	own := capacity.WorkspaceShare{Workspace: "us", Ceiling: new(6.0), SharedCards: capacity.SharedCards{Guaranteed: 4, Held: 1, Unmeasured: 1, Waiting: 4}}
	want := []capacity.Sharing{{
		Resource: gpu, Total: 12, Unmanaged: 2, Free: 3, SharedCards: capacity.SharedCards{Guaranteed: 6, Held: 9, Borrowed: 4, Idle: 1, Unmeasured: 4, Waiting: 5},
		Workspaces: []capacity.WorkspaceShare{own, {SharedCards: capacity.SharedCards{Guaranteed: 2, Held: 6, Borrowed: 4, Idle: 1, Unmeasured: 1, Waiting: 1}}},
	}}
	if diff := cmp.Diff(want, capacity.SharingOf(snap, tenants, member)); diff != "" {
		t.Error(diff)
	}
	named := []capacity.WorkspaceShare{
		{Workspace: "idlers", SharedCards: capacity.SharedCards{Held: 1, Borrowed: 1, Idle: 1}},
		{Workspace: "rivals", Ceiling: new(8.0), SharedCards: capacity.SharedCards{Guaranteed: 2, Held: 5, Borrowed: 3, Unmeasured: 1, Waiting: 1}}, own,
	}
	if diff := cmp.Diff(named, capacity.SharingOf(snap, tenants, capacity.Viewpoint{Names: true})[0].Workspaces); diff != "" {
		t.Error(diff)
	}
	if got := capacity.SharingOf(snap, tenants[:2], member)[0]; got.Borrowed != 0 {
		t.Errorf("without any guarantee, %v cards are borrowed", got.Borrowed)
	}
}

func TestAGuaranteeOfSlicesCountsAsCards(t *testing.T) {
	const slice = "nvidia.com/mig-1g.5gb"
	snap := load(t, node("a", slice+": 14", "", ""), pod("mine", "one", slice+": 8", "", "nodeName: a", "Running"))
	got := capacity.SharingOf(snap, []capacity.Tenant{{Workspace: "us", Namespace: "mine", Guaranteed: amounts{slice: 7}}}, member)[0]
	if want := (capacity.SharedCards{Guaranteed: 1, Held: 1.143, Borrowed: 0.143, Unmeasured: 1.143}); got.SharedCards != want || got.Total != 2 {
		t.Errorf("got %+v", got)
	}
}
