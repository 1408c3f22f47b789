package release

import (
	"maps"
	"strconv"
)

// Labels on Helm's record. Later revisions inherit labels, whoever makes them,
// so each of these counts only on the revision that it names.
const (
	operationLabel = "berth.sh/operation"
	revisionLabel  = "berth.sh/revision"
	// appliedLabel says that the pre-hooks are done and the objects applied.
	appliedLabel = "berth.sh/applied"
)

// MadeBy returns the operation that made a revision with these labels, or "" if Berth did not make it.
func MadeBy(labels map[string]string, revision int) string {
	if labels[revisionLabel] != strconv.Itoa(revision) {
		return ""
	}
	return labels[operationLabel]
}

// stamped copies labels, since a rollback shares its map with the revision that it goes back to.
func stamped(labels map[string]string, operation string, revision int) map[string]string {
	result := map[string]string{}
	maps.Copy(result, labels)
	result[operationLabel], result[revisionLabel] = operation, strconv.Itoa(revision)
	return result
}
