package capacity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Sharing is how a cluster's accelerators of one resource are shared. It counts cards, and a share of one as a fraction.
type Sharing struct {
	Resource corev1.ResourceName `json:"resource"`
	Total    float64             `json:"total"`
	SharedCards
	Unmanaged  float64          `json:"unmanaged" doc:"The part of held, and of unmeasured, that pods outside the workspaces have"`
	Free       float64          `json:"free"`
	Workspaces []WorkspaceShare `json:"workspaces"`
}

// SharedCards are the figures that add up over workspaces.
type SharedCards struct {
	Guaranteed float64 `json:"guaranteed"`
	Held       float64 `json:"held"`
	Borrowed   float64 `json:"borrowed" doc:"The part of held that is beyond the guarantee. It is 0 on a cluster that guarantees none of this resource"`
	Idle       float64 `json:"idle" doc:"The part of held that was measured and found unused"`
	Unmeasured float64 `json:"unmeasured" doc:"The part of held whose use is not known"`
	Waiting    float64 `json:"waiting" doc:"Wanted by deployments in Berth's line and by workloads in Kueue's queues"`
}

// WorkspaceShare is one workspace's part.
type WorkspaceShare struct {
	Workspace string   `json:"workspace,omitempty" doc:"Absent for the sum of all others, which those who are no admins see"`
	Ceiling   *float64 `json:"ceiling,omitempty" doc:"Its quota. Absent if it has no limit"`
	SharedCards
}

// Tenant is what a server knows of one workspace on a cluster, beyond the snapshot. Everything is by resource.
type Tenant struct {
	Workspace, Namespace string
	// Guaranteed and Ceiling count as quotas do. A resource without a ceiling has one of zero, unless it is Unlimited.
	Guaranteed, Ceiling map[corev1.ResourceName]float64
	Unlimited           sets.Set[corev1.ResourceName]
	// These count cards. Measured includes Idle.
	Measured, Idle, InLine, InQueues map[corev1.ResourceName]float64
}

// SharingOf lists every resource that the cluster has, or that is held, guaranteed or waited for. The viewpoint's Workspaces are not read.
func SharingOf(snap *snapshot.Snapshot, tenants []Tenant, from Viewpoint) []Sharing {
	inventory, all := accelerator.Read(snap), []Sharing{}
	total, byNamespace := inventory.Total(), map[string]accelerator.Amounts{}
	var held accelerator.Amounts
	for _, holder := range inventory.Holders() {
		held, byNamespace[holder.Namespace] = held.Plus(holder.Amounts...), byNamespace[holder.Namespace].Plus(holder.Amounts...)
	}
	for _, name := range sharedResources(total.Plus(held...), tenants, from) {
		p := pool{name: name, offered: total.Of(name), lends: slices.ContainsFunc(tenants, func(t Tenant) bool { return t.Guaranteed[name] > 0 })}
		shares := make([]WorkspaceShare, len(tenants))
		for i, tenant := range tenants {
			shares[i] = p.shareOf(tenant, byNamespace[tenant.Namespace].Of(name))
		}
		all = append(all, p.sum(shares, held.Of(name).Cards))
		all[len(all)-1].Workspaces = from.visible(tenants, shares)
	}
	return all
}

// sharedResources leaves out a name that another workspace asks for and was not granted, since it may have made that up.
func sharedResources(known accelerator.Amounts, tenants []Tenant, from Viewpoint) []corev1.ResourceName {
	names := sets.New[corev1.ResourceName]()
	for _, amount := range known {
		names.Insert(amount.Resource)
	}
	for _, t := range tenants {
		for _, amounts := range []amounts{t.Guaranteed, t.InLine, t.InQueues} {
			for name := range amounts {
				if from.Names || t.Namespace == from.Namespace || t.Ceiling[name] > 0 || t.Unlimited.Has(name) {
					names.Insert(name)
				}
			}
		}
	}
	// The usual one comes first.
	if names.Has(gpu.Count) {
		return append([]corev1.ResourceName{gpu.Count}, sets.List(names.Delete(gpu.Count))...)
	}
	return sets.List(names)
}

// pool is a cluster's accelerators of one resource.
type pool struct {
	name    corev1.ResourceName
	offered accelerator.Amount
	// lends says that some workspace is guaranteed them, which puts every workspace in the cohort.
	lends bool
}

// inCards converts what a quota counts, to which a slice or a replica is one.
func (p pool) inCards(units float64) float64 {
	if p.offered.Units == 0 {
		return units
	}
	return units * p.offered.Cards / p.offered.Units
}

func (p pool) shareOf(t Tenant, held accelerator.Amount) WorkspaceShare {
	// The figures of use are older than the snapshot.
	measured := min(held.Cards, t.Measured[p.name])
	share := WorkspaceShare{Workspace: t.Workspace, SharedCards: SharedCards{
		Guaranteed: p.inCards(t.Guaranteed[p.name]), Held: held.Cards, Idle: min(measured, t.Idle[p.name]), Unmeasured: held.Cards - measured,
		Waiting: t.InLine[p.name] + t.InQueues[p.name],
	}}
	if beyond := held.Units - t.Guaranteed[p.name]; p.lends && beyond > 0 {
		share.Borrowed = held.Cards * beyond / held.Units
	}
	if !t.Unlimited.Has(p.name) {
		share.Ceiling = new(p.inCards(t.Ceiling[p.name]))
	}
	return share
}

func (p pool) sum(shares []WorkspaceShare, held float64) Sharing {
	var managed SharedCards
	for _, share := range shares {
		managed = managed.plus(share.SharedCards)
	}
	unmanaged := max(0, held-managed.Held)
	return Sharing{
		Resource: p.name, Total: accelerator.Round(p.offered.Cards), SharedCards: managed.plus(SharedCards{Held: unmanaged, Unmeasured: unmanaged}).rounded(),
		Unmanaged: accelerator.Round(unmanaged), Free: accelerator.Round(max(0, p.offered.Cards-held)),
	}
}

// visible has the asker's own workspace first, and leaves out the others that have no part in the resource.
func (v Viewpoint) visible(tenants []Tenant, shares []WorkspaceShare) []WorkspaceShare {
	own, others := []WorkspaceShare{}, []WorkspaceShare{}
	for i, share := range shares {
		switch {
		case tenants[i].Namespace == v.Namespace:
			own = append(own, share)
		case share.SharedCards == SharedCards{} && share.Ceiling != nil && *share.Ceiling == 0:
		case v.Names:
			others = append(others, share)
		case len(others) == 0:
			others = append(others, WorkspaceShare{Ceiling: share.Ceiling, SharedCards: share.SharedCards})
		default:
			others[0] = others[0].plus(share)
		}
	}
	own = append(own, others...)
	for i, share := range own {
		if own[i].SharedCards = share.rounded(); share.Ceiling != nil {
			own[i].Ceiling = new(accelerator.Round(*share.Ceiling))
		}
	}
	return own
}

func (s WorkspaceShare) plus(other WorkspaceShare) WorkspaceShare {
	sum := WorkspaceShare{SharedCards: s.SharedCards.plus(other.SharedCards)}
	if s.Ceiling != nil && other.Ceiling != nil {
		sum.Ceiling = new(*s.Ceiling + *other.Ceiling)
	}
	return sum
}

func (c SharedCards) plus(other SharedCards) SharedCards {
	return SharedCards{
		c.Guaranteed + other.Guaranteed, c.Held + other.Held, c.Borrowed + other.Borrowed,
		c.Idle + other.Idle, c.Unmeasured + other.Unmeasured, c.Waiting + other.Waiting,
	}
}

func (c SharedCards) rounded() SharedCards {
	round := accelerator.Round
	return SharedCards{round(c.Guaranteed), round(c.Held), round(c.Borrowed), round(c.Idle), round(c.Unmeasured), round(c.Waiting)}
}
