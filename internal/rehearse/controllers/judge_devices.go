package controllers

import (
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/workload"
)

// unclaimed says why a pod lacks its ResourceClaims.
func (j judge) unclaimed(p *workload.Pod) (outcome Outcome) {
	causes, _ := j.m.devices.prepare(p)
	served := *p.Revision
	served.Pods = slices.DeleteFunc(slices.Clone(served.Pods), func(other *workload.Pod) bool {
		return other.State == workload.Pending && (other == p || len(apiserver.ClaimsMadeFor(other.Pod)) == 0)
	})
	for _, c := range apiserver.Attribute(causes, j.Ref, j.TemplatePath) {
		if c.Rule == cause.QuotaExceeded {
			if c = j.afterTheWait(j.overQuota(c, &served)); j.racesForQuota() {
				outcome.Raced = append(outcome.Raced, c)
			}
		}
		outcome.Causes = append(outcome.Causes, c)
	}
	return outcome
}

// unclaimable is what would keep a pod from its ResourceClaims however long it waited.
func (j judge) unclaimable(p *workload.Pod) []cause.Cause {
	causes, _ := j.m.devices.prepare(p)
	causes = slices.DeleteFunc(apiserver.Attribute(causes, j.Ref, j.TemplatePath), func(c cause.Cause) bool { return c.Transient })
	for i, c := range causes {
		if c.Rule == cause.MissingResourceClaim {
			causes[i] = c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.ThereByResume}})
		}
	}
	return causes
}
