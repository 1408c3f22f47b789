package kueue

import "strings"

// CohortQueue is the name of a namespace's ClusterQueue in the cohort that Berth writes.
func CohortQueue(namespace string) string { return "berth-" + namespace }

// HoldsCohortCards is true of a Workload that has been given accelerators in Berth's cohort. Kueue counts
// those in sums, so its pods may have to wait until enough are free on one node.
func (w *Workload) HoldsCohortCards() bool {
	if w.Status.Admission == nil || w.Status.Admission.ClusterQueue != CohortQueue(w.Namespace) {
		return false
	}
	for of, amount := range w.Holds() {
		if amount > 0 && strings.Contains(string(of.Resource), "/") {
			return true
		}
	}
	return false
}
