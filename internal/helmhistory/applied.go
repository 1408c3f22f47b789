package helmhistory

import (
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
)

// AppliedLabel holds the number of a revision whose objects Berth has applied. Later revisions inherit it.
const AppliedLabel = "berth.sh/manifest-applied"

// Applied reports whether Helm came as far as a revision's objects. It is false of one that ended, or still is, in a hook that runs before them.
func Applied(stored *release.Release) bool {
	if stored.Info == nil || stored.Info.Status == common.StatusDeployed || stored.Labels[AppliedLabel] == strconv.Itoa(stored.Version) {
		return stored.Info != nil
	}
	var before, after bool
	for _, hook := range stored.Hooks {
		// A rollback inherits its hooks' last runs.
		if hook == nil || hook.LastRun.StartedAt.Before(stored.Info.LastDeployed) {
			continue
		}
		runsBefore := slices.ContainsFunc(hook.Events, func(event release.HookEvent) bool { return strings.HasPrefix(string(event), "pre-") })
		before = before || runsBefore && hook.LastRun.Phase != release.HookPhaseSucceeded
		after = after || !runsBefore
	}
	// A hook for both sides has one last run. Helm's description tells which it was.
	return !before || after || strings.Contains(stored.Info.Description, "post-")
}
