// Package room is the arithmetic of the line for a cluster's room: what a request wants, who goes first, and when
// known expiries make room. It renders nothing and does no I/O. A check has the last word on whether a release fits.
package room

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// Want is what a request needs of a cluster. CPU is counted in thousandths, and all else in whole units.
// It is stored as JSON, so a field may be added and never changed.
type Want struct {
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	Quota     []Key  `json:"quota,omitempty"`
	// Pods leave out those that a queue admits, since they are the queue's to order.
	Pods []Pods `json:"pods,omitempty"`
	// Leaving are the release's old pods, whose room it gets. Staying are those that it keeps.
	Leaving []Revision `json:"leaving,omitempty"`
	Staying []Revision `json:"staying,omitempty"`
	// Upgrade says that it takes nothing from others by its hooks or its surge.
	Upgrade bool `json:"upgrade,omitempty"`
	// Tight says that a check found no room where the numbers do. All that it has at its peak is then kept for it.
	Tight bool `json:"tight,omitempty"`
	// Accelerators are the cards that its new pods hold, by resource, with shares as fractions.
	Accelerators map[string]float64 `json:"accelerators,omitempty"`
}

// Key is by how much a request raises the use of one key of one ResourceQuota.
type Key struct {
	Quota    string              `json:"quota"`
	Resource corev1.ResourceName `json:"resource"`
	// Has is the use that stays while it waits: its own.
	Has int64 `json:"has,omitempty"`
	// Least is what must be free for it to run, and Most what it has at its peak if there is plenty.
	Least int64 `json:"least,omitempty"`
	Most  int64 `json:"most,omitempty"`
	// Takes is what it takes from others. For an upgrade that is what it has more in the end, with its Jobs.
	Takes int64 `json:"takes,omitempty"`
}

// Pods are like pods, wherever they go.
type Pods struct {
	Count int64 `json:"count"`
	Phase Phase `json:"phase,omitempty"`
	// Gang names their workload if they end, and must all run at once with its other pods until then.
	Gang string `json:"gang,omitempty"`
	Size
	Priority      int32 `json:"priority,omitempty"`
	NeverPreempts bool  `json:"neverPreempts,omitempty"`
	// PerNode marks the pod of a DaemonSet, which is not wanted once its node has gone.
	PerNode bool `json:"perNode,omitempty"`
	// Elastic says that a node may be added for them, so they never wait for one.
	Elastic bool `json:"elastic,omitempty"`
	// Beside names the revisions whose pods stay until the first of these is ready.
	Beside []string `json:"beside,omitempty"`

	origin origin
}

// Phase is when pods run. Pods that end can take turns unless they are a gang, so room for one is enough.
type Phase string

const (
	Lasting Phase = ""
	// Before and After are those of hooks, beside the release's old pods and beside its new ones.
	Before Phase = "before"
	After  Phase = "after"
	Job    Phase = "job"
)

// Size is what one pod needs of a node.
type Size struct {
	// Placement says which nodes suit it, as in held.Pods.
	Placement string `json:"placement,omitempty"`
	// Requests include host ports. They lack HAMi's resources if only its nodes take the pod.
	Requests held.Amounts `json:"requests"`
	Shares   *gpu.Ask     `json:"shares,omitempty"`
	// Devices has for each request of its claims the alternatives.
	Devices [][]Devices `json:"devices,omitempty"`
	// Apart says that no two of the pods share a node.
	Apart bool `json:"apart,omitempty"`
}

// Devices is a number of devices of a DeviceClass.
type Devices struct {
	Class string `json:"class"`
	// Selectors are in CEL.
	Selectors []string `json:"selectors,omitempty"`
	Count     int64    `json:"count"`
	// Consumes is what it takes of the capacities of each device that can be shared.
	Consumes map[string]int64 `json:"consumes,omitempty"`
}

// Revision is some of the pods that one controller has made from one template, as held.RevisionOf names them.
type Revision struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Pods int    `json:"pods"`
}
