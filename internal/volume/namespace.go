package volume

import (
	"cmp"
	"slices"

	"github.com/berth-sh/berth/internal/workload"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Namespace is the claims of a live namespace, with what may use or own them.
type Namespace struct {
	// Claims leaves out those of ephemeral volumes.
	Claims []*unstructured.Unstructured
	// Workloads are those of Kubernetes' own kinds, each before what it makes.
	Workloads []Workload
	Lookup
}

// ReleaseOfClaim is the release that a claim belongs to, or last belonged to. It is "" for a claim that someone made by hand.
func (n Namespace) ReleaseOfClaim(claim *unstructured.Unstructured) string {
	release := n.ReleaseOf(claim)
	if set, found := n.Maker(claim.GetName()); found && release == "" {
		release = n.ReleaseOf(set.Unstructured)
	}
	return cmp.Or(release, Origin(claim))
}

// Maker is the StatefulSet whose template gives a claim its name.
func (n Namespace) Maker(claim string) (Workload, bool) {
	return n.first(func(w Workload) bool { return w.Makes(claim) })
}

// User is a workload or a pod that is there to stay and that needs the claim.
func (n Namespace) User(claim string) (Workload, bool) {
	return n.first(func(w Workload) bool { return w.Needs(claim) && !w.Finished() && n.Stays(w.Unstructured) })
}

// Leftover is a finished pod that names the claim. Kubernetes deletes no claim while there is one.
func (n Namespace) Leftover(claim string) (Workload, bool) {
	return n.first(func(w Workload) bool { return Is(w.Unstructured, workload.PodKind) && w.Finished() && w.Needs(claim) })
}

func (n Namespace) first(matches func(Workload) bool) (Workload, bool) {
	if i := slices.IndexFunc(n.Workloads, matches); i >= 0 {
		return n.Workloads[i], true
	}
	return Workload{}, false
}
