package fix

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

// racesOf are the warnings that the release fails in some order of events.
func racesOf(trial *Trial) []cause.Cause {
	return slices.DeleteFunc(slices.Clone(trial.Causes), func(c cause.Cause) bool { return c.Code() != "quota/race" && c.Code() != "schedule/race" })
}

func failuresAndRaces(trial *Trial) []cause.Cause {
	return append(cause.Failures(trial.Causes), racesOf(trial)...)
}

// findSame returns the error in trial that has the same cause as failure, or nil.
func findSame(failure cause.Cause, trial *Trial) *cause.Cause {
	for _, other := range failuresAndRaces(trial) {
		if other.Code() == failure.Code() && other.Object == failure.Object && other.Container == failure.Container && overlap(failure, other) {
			return &other
		}
	}
	return nil
}

// overlap tells two failures of one kind in one object apart, by the resources or fields that they name.
func overlap(a, b cause.Cause) bool {
	if len(a.Shortfalls) > 0 && len(b.Shortfalls) > 0 {
		return slices.ContainsFunc(a.Shortfalls, func(s cause.Shortfall) bool { return shortfallOf(b, s.Resource) != nil })
	}
	if len(a.Fields) > 0 && len(b.Fields) > 0 {
		return slices.ContainsFunc(a.Fields, func(field string) bool { return slices.Contains(b.Fields, field) })
	}
	return true
}

func shortfallOf(failure cause.Cause, name corev1.ResourceName) *cause.Shortfall {
	if i := slices.IndexFunc(failure.Shortfalls, func(s cause.Shortfall) bool { return s.Resource == name }); i >= 0 {
		return &failure.Shortfalls[i]
	}
	return nil
}

// progressed reports whether failure is gone from trial, or at least smaller.
func progressed(failure cause.Cause, trial *Trial) bool {
	now := findSame(failure, trial)
	if now == nil {
		return true
	}
	if len(failure.Shortfalls) == 0 {
		return len(now.Fields) < len(failure.Fields)
	}
	return slices.ContainsFunc(failure.Shortfalls, func(before cause.Shortfall) bool {
		after := shortfallOf(*now, before.Resource)
		return after == nil || excess(*after) < excess(before)
	})
}

func noNewError(before, after state) bool {
	return !slices.ContainsFunc(cause.Failures(after.Causes), func(failure cause.Cause) bool { return findSame(failure, before.Trial) == nil })
}

// excess is what is needed beyond what is free. No change of values can make up for a quota that is overdrawn.
func excess(s cause.Shortfall) float64 {
	return s.Needed.AsApproximateFloat64() - max(s.Free.AsApproximateFloat64(), 0)
}

// availableShare is the share of what is needed that can be had.
func availableShare(s cause.Shortfall) float64 {
	needed := s.Needed.AsApproximateFloat64()
	if needed <= 0 {
		return 1
	}
	return 1 - excess(s)/needed
}

// isShortage is true of a failure over room, which a change to any workload can bear on.
func isShortage(failure cause.Cause) bool {
	return isAllowance(failure) || failure.InStage("schedule")
}

// isAllowance is true of a failure over a bound on the sum of all pods: a ResourceQuota's, or a queue's.
func isAllowance(failure cause.Cause) bool {
	return failure.InStage("quota") || failure.InStage("queue") && len(failure.Shortfalls) > 0
}

// searchOrder puts mistakes before shortages, so that nothing is cut to make room for a wrong unit.
func searchOrder(failure cause.Cause, trial *Trial) int {
	mistaken := func(other cause.Cause) bool {
		return other.Code() == "api/suspect-unit" && other.Object == failure.Object
	}
	if isShortage(failure) && !slices.ContainsFunc(trial.Causes, mistaken) {
		return 1
	}
	return 0
}

func hasCode(causes []cause.Cause, code report.Code) bool {
	return slices.ContainsFunc(causes, func(c cause.Cause) bool { return c.Code() == code })
}
