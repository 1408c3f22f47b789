package fix

import (
	"slices"

	"github.com/berth-sh/berth/internal/report"
)

func errorsOf(r *report.Report) []report.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return f.Severity != report.Error })
}

// racesOf are the warnings that the release fails in some order of events.
func racesOf(r *report.Report) []report.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return f.Code != "quota/race" && f.Code != "schedule/race" })
}

func faultsOf(r *report.Report) []report.Finding { return append(errorsOf(r), racesOf(r)...) }

// persists returns the error in r that has the same cause as fault, or nil.
func persists(fault report.Finding, r *report.Report) *report.Finding {
	for _, other := range faultsOf(r) {
		if other.Code == fault.Code && sameObject(other.Object, fault.Object) && other.Container == fault.Container && overlap(fault, other) {
			return &other
		}
	}
	return nil
}

func sameObject(a, b *report.Object) bool {
	return a == b || a != nil && b != nil && *a == *b
}

// overlap tells two faults of one kind in one object apart, by the resources or fields that they name.
func overlap(a, b report.Finding) bool {
	if len(a.Shortfalls) > 0 && len(b.Shortfalls) > 0 {
		return slices.ContainsFunc(a.Shortfalls, func(s report.Shortfall) bool { return shortfallOf(b, s.Resource) != nil })
	}
	if len(a.Fields) > 0 && len(b.Fields) > 0 {
		return slices.ContainsFunc(a.Fields, func(field string) bool { return slices.Contains(b.Fields, field) })
	}
	return true
}

func shortfallOf(f report.Finding, resource string) *report.Shortfall {
	if i := slices.IndexFunc(f.Shortfalls, func(s report.Shortfall) bool { return s.Resource == resource }); i >= 0 {
		return &f.Shortfalls[i]
	}
	return nil
}

// progressed reports whether fault is gone from r, or at least smaller.
func progressed(fault report.Finding, r *report.Report) bool {
	now := persists(fault, r)
	if now == nil {
		return true
	}
	if len(fault.Shortfalls) == 0 {
		return len(now.Fields) < len(fault.Fields)
	}
	return slices.ContainsFunc(fault.Shortfalls, func(before report.Shortfall) bool {
		after := shortfallOf(*now, before.Resource)
		return after == nil || excess(*after) < excess(before)
	})
}

func noNewError(before, after state) bool {
	return !slices.ContainsFunc(errorsOf(after.Report), func(f report.Finding) bool { return persists(f, before.Report) == nil })
}

func excess(s report.Shortfall) float64 {
	needed, _ := parseAmount(s.Needed)
	free, _ := parseAmount(s.Free)
	return needed - free
}

// granted is the share of what is needed that can be had.
func granted(s report.Shortfall) float64 {
	needed, _ := parseAmount(s.Needed)
	if needed <= 0 {
		return 1
	}
	return 1 - excess(s)/needed
}

// contended is true of a fault over room, which a change to any workload can bear on.
func contended(f report.Finding) bool {
	return f.Code.Stage() == "quota" || f.Code.Stage() == "schedule"
}

// urgency puts mistakes before shortages, so that nothing is cut to make room for a wrong unit.
func urgency(f report.Finding, r *report.Report) int {
	mistaken := func(other report.Finding) bool {
		return other.Code == "api/suspect-unit" && sameObject(other.Object, f.Object)
	}
	if contended(f) && !slices.ContainsFunc(r.Findings, mistaken) {
		return 1
	}
	return 0
}

func refusedBySchema(r *report.Report) bool {
	return r != nil && slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == "values/schema" })
}
