package release

import (
	"maps"
	"strconv"

	v1 "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/helmhistory"
)

// Labels on Helm's record. Later revisions inherit labels, whoever makes them,
// so each of these counts only on the revision that it names.
const (
	operationLabel = "berth.sh/operation"
	revisionLabel  = "berth.sh/revision"
	// appliedLabel says that the pre-hooks are done, that the objects are applied, and that any run of a post-hook came after that.
	appliedLabel = helmhistory.AppliedLabel
	// uninstallLabel names the operation whose runs the delete hooks show, and the revision.
	uninstallLabel = "berth.sh/uninstall"
	// deletingLabel says that the pre-delete hooks are behind, and that objects may be gone.
	deletingLabel = "berth.sh/deleting"
)

// MadeBy returns the operation that made a revision with these labels, or "" if Berth did not make it.
func MadeBy(labels map[string]string, revision int) string {
	if labels[revisionLabel] != strconv.Itoa(revision) {
		return ""
	}
	return labels[operationLabel]
}

func isApplied(revision *v1.Release) bool {
	return revision.Labels[appliedLabel] == strconv.Itoa(revision.Version)
}

// stamped copies labels, since a rollback shares its map with the revision that it goes back to.
func stamped(labels map[string]string, operation string, revision int) map[string]string {
	result := map[string]string{}
	maps.Copy(result, labels)
	delete(result, appliedLabel)
	result[operationLabel], result[revisionLabel] = operation, strconv.Itoa(revision)
	return result
}
