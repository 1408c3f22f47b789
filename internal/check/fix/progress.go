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

func faultsOf(trial *Trial) []cause.Cause {
	return append(cause.Failures(trial.Causes), racesOf(trial)...)
}

// persists returns the error in trial that has the same cause as fault, or nil.
func persists(fault cause.Cause, trial *Trial) *cause.Cause {
	for _, other := range faultsOf(trial) {
		if other.Code() == fault.Code() && other.Object == fault.Object && other.Container == fault.Container && overlap(fault, other) {
			return &other
		}
	}
	return nil
}

// overlap tells two faults of one kind in one object apart, by the resources or fields that they name.
func overlap(a, b cause.Cause) bool {
	if len(a.Shortfalls) > 0 && len(b.Shortfalls) > 0 {
		return slices.ContainsFunc(a.Shortfalls, func(s cause.Shortfall) bool { return shortfallOf(b, s.Resource) != nil })
	}
	if len(a.Fields) > 0 && len(b.Fields) > 0 {
		return slices.ContainsFunc(a.Fields, func(field string) bool { return slices.Contains(b.Fields, field) })
	}
	return true
}

func shortfallOf(fault cause.Cause, name corev1.ResourceName) *cause.Shortfall {
	if i := slices.IndexFunc(fault.Shortfalls, func(s cause.Shortfall) bool { return s.Resource == name }); i >= 0 {
		return &fault.Shortfalls[i]
	}
	return nil
}

// progressed reports whether fault is gone from trial, or at least smaller.
func progressed(fault cause.Cause, trial *Trial) bool {
	now := persists(fault, trial)
	if now == nil {
		return true
	}
	if len(fault.Shortfalls) == 0 {
		return len(now.Fields) < len(fault.Fields)
	}
	return slices.ContainsFunc(fault.Shortfalls, func(before cause.Shortfall) bool {
		after := shortfallOf(*now, before.Resource)
		return after == nil || excess(*after) < excess(before)
	})
}

func noNewError(before, after state) bool {
	return !slices.ContainsFunc(cause.Failures(after.Causes), func(fault cause.Cause) bool { return persists(fault, before.Trial) == nil })
}

// excess is what is needed beyond what is free. No change of values can make up for a quota that is overdrawn.
func excess(s cause.Shortfall) float64 {
	return s.Needed.AsApproximateFloat64() - max(s.Free.AsApproximateFloat64(), 0)
}

// granted is the share of what is needed that can be had.
func granted(s cause.Shortfall) float64 {
	needed := s.Needed.AsApproximateFloat64()
	if needed <= 0 {
		return 1
	}
	return 1 - excess(s)/needed
}

// contended is true of a fault over room, which a change to any workload can bear on.
func contended(fault cause.Cause) bool {
	return fault.InStage("quota", "schedule")
}

// urgency puts mistakes before shortages, so that nothing is cut to make room for a wrong unit.
func urgency(fault cause.Cause, trial *Trial) int {
	mistaken := func(other cause.Cause) bool {
		return other.Code() == "api/suspect-unit" && other.Object == fault.Object
	}
	if contended(fault) && !slices.ContainsFunc(trial.Causes, mistaken) {
		return 1
	}
	return 0
}

func hasCode(causes []cause.Cause, code report.Code) bool {
	return slices.ContainsFunc(causes, func(c cause.Cause) bool { return c.Code() == code })
}
