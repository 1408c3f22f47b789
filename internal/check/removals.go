package check

import (
	"slices"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/volume"
)

// listRemovals makes the diff agree with the rehearsal, which deletes more than the manifests show:
// a StatefulSet's claims, and what failed revisions left. Berth's server also keeps claims that they show as removed.
func (c *checker) listRemovals(a *attempt) {
	diff := a.report.Diff
	diff.Objects = slices.DeleteFunc(diff.Objects, func(change report.ObjectChange) bool {
		return c.Options.KeepClaims && change.Change == "removed" && change.Object.Kind == volume.Claim.Kind && !slices.Contains(a.removed, change.Object)
	})
	for _, object := range a.removed {
		if !slices.ContainsFunc(diff.Objects, func(change report.ObjectChange) bool { return change.Object == object }) {
			diff.Objects = append(diff.Objects, report.ObjectChange{Object: object, Change: "removed"})
		}
	}
}
