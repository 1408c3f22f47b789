package cause

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/report"
)

// BehindInLine is a release that would take what an earlier request waits for.
type BehindInLine struct {
	// OfQuota says that the request is of its own workspace, and waits for that one's quota.
	OfQuota bool
	// Takes is what the release would take of that.
	Takes []Lack
	// Ahead counts the earlier requests that want the same room.
	Ahead int
}

// Code tells the line for a quota from that for the nodes.
func (b BehindInLine) Code() report.Code {
	if b.OfQuota {
		return "quota/behind-in-line"
	}
	return "schedule/behind-in-line"
}

// WaitingInVain has as Cause what would still keep the release from running once all other workloads had ended.
const WaitingInVain Topic = "waiting-in-vain"

// Standing is a request's place in the line for a cluster's room.
type Standing struct {
	// Position counts from 1, among the requests that want the same room.
	Position int
	Short    []Lack
	// Never says that it would not fit even if all other workloads ended.
	Never bool
	// RoomAt is when known expiries make room for it, or zero. ComesBack is what they give back until then, in order of time.
	RoomAt    time.Time
	ComesBack []Return
}

// Lack is an amount that a request waits for. Resource may be a key of a quota.
type Lack struct {
	Resource corev1.ResourceName
	Amount   resource.Quantity
	Of       Holder
}

// Holder is what has too little room.
type Holder string

const (
	OfQuota Holder = "quota"
	OfNodes Holder = "nodes"
	// OfLine says that the room is there, and that earlier requests wait for it.
	OfLine Holder = "line"
)

// Return is an amount that comes back when an instance expires.
type Return struct {
	Resource corev1.ResourceName
	Amount   resource.Quantity
	At       time.Time
}
