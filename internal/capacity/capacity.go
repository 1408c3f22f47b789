// Package capacity tells who holds a cluster's nodes and GPUs, and what still fits. It does no I/O.
package capacity

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/wording"
)

// Viewpoint is who asks.
type Viewpoint struct {
	// Namespace is the asker's own, if any.
	Namespace string
	// Workspaces are the names of the workspaces, by namespace.
	Workspaces map[string]string
	// Names shows who holds what. Without it, the answer has only totals.
	Names bool
}

// Capacity is a cluster's room. It counts requests, which the scheduler goes by, and not real use.
type Capacity struct {
	Nodes     []NodeCapacity     `json:"nodes"`
	Largest   []LargestPod       `json:"largest" doc:"For each resource, the pod with the most of it that a node has room for. Quotas may allow less"`
	Sharing   []Sharing          `json:"sharing,omitempty" doc:"From a server: for each kind of accelerator, what is guaranteed, borrowed, idle and waited for"`
	Notes     []string           `json:"notes"`
	Unchecked []report.Unchecked `json:"unchecked"`
}

// NodeCapacity is one node.
type NodeCapacity struct {
	Name      string           `json:"name"`
	Closed    string           `json:"closed,omitempty" enum:"cordoned,not-ready" doc:"Why it takes no new pod"`
	Taints    []string         `json:"taints,omitempty" doc:"What a pod must tolerate"`
	Resources []ResourceUse    `json:"resources"`
	Cards     []CardCapacity   `json:"cards,omitempty" doc:"Only where HAMi shares the GPUs"`
	Devices   []DeviceCapacity `json:"devices,omitempty" doc:"Only where DeviceClasses offer any"`
	Holders   []NodeHolder     `json:"holders,omitempty" doc:"Only for admins"`
}

// ResourceUse divides one resource. The unit is CPUs for cpu, bytes for memory, MiB for nvidia.com/gpumem, and else a count.
// A DeviceClass goes by its quota key.
type ResourceUse struct {
	Resource   corev1.ResourceName `json:"resource"`
	Total      float64             `json:"total"`
	Own        float64             `json:"own" doc:"Held by this workspace"`
	Workspaces float64             `json:"workspaces" doc:"Held by other workspaces"`
	Unmanaged  float64             `json:"unmanaged" doc:"Held by pods that Berth does not manage"`
	Free       float64             `json:"free"`
}

// CardCapacity is one shared GPU.
type CardCapacity struct {
	Index   int         `json:"index"`
	Type    string      `json:"type"`
	Healthy bool        `json:"healthy"`
	Memory  ResourceUse `json:"memory"`
	Cores   ResourceUse `json:"cores" doc:"In percent"`
	Slots   ResourceUse `json:"slots" doc:"Containers that may share it"`
}

// NodeHolder is what one namespace holds of a node.
type NodeHolder struct {
	Namespace string                          `json:"namespace"`
	Workspace string                          `json:"workspace,omitempty"`
	Held      map[corev1.ResourceName]float64 `json:"held"`
}

// Of describes the nodes of a snapshot.
func Of(snap *snapshot.Snapshot, from Viewpoint) *Capacity {
	c := &Capacity{Nodes: []NodeCapacity{}, Largest: []LargestPod{}, Notes: []string{}, Unchecked: []report.Unchecked{}}
	if why := snap.Stale(); why != "" {
		c.Unchecked = append(c.Unchecked, report.Unchecked{What: "the cluster's present state", Why: why})
	}
	if !snap.KnowsNodes() {
		// A node whose pods are unknown would look free.
		c.Unchecked = append(c.Unchecked, wording.Release{}.Unchecked(snap.UnreadNodes()))
		return c
	}
	devices, gaps := devicesOf(snap)
	for _, gap := range gaps {
		c.Unchecked = append(c.Unchecked, wording.Release{}.Unchecked(gap))
	}
	for _, node := range snap.Nodes() {
		c.Nodes = append(c.Nodes, from.node(node, devices.on(node.Node().Name, from)))
	}
	c.Largest = largest(c.Nodes)
	c.Notes = append(append(c.Notes, from.sharedDeviceNotes(devices.on("", from))...), yuniKornNotes(snap)...)
	return c
}

func yuniKornNotes(snap *snapshot.Snapshot) []string {
	queued, others := 0, 0
	for _, node := range snap.Nodes() {
		for _, pod := range node.GetPods() {
			if pod.GetPod().Spec.SchedulerName == "yunikorn" {
				queued++
			} else {
				others++
			}
		}
	}
	if queued == 0 {
		return nil
	}
	return []string{fmt.Sprintf("YuniKorn placed %s here, and other schedulers %d. Its processNamespaces and bypassNamespaces only choose whose pods it places: "+
		"the pods outside them still occupy their nodes, and count against no queue. A queue can therefore have room while no node has.", report.Count(queued, "pod"), others)}
}
