package controllers

import (
	"slices"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

// idle is the controller of a workload that makes no pod for now.
type idle struct{}

func (idle) sync()      {}
func (idle) done() bool { return true }

// hold keeps workloads from making pods. With a reason, one pod of each is still tried.
func hold(workloads []*workload, why string) {
	for _, w := range workloads {
		if w.replicas > 0 {
			w.suspended = why
		}
		w.controller, w.replicas, w.unplayed = idle{}, 0, true
	}
}

// trySuspended sends one pod of a workload that waits to be resumed, and reports what would still be in its way then.
func (w *workload) trySuspended() []report.Finding {
	if w.suspended == "" || w.InFlight {
		return nil
	}
	set := w.current
	p := set.create(set.draft())
	if w.admission != neverAdmitted && (w.admission != admittedLater || p == nil || !set.fitsLater(p)) {
		w.SkipPart("the pods", w.ref, w.suspended)
	}
	if p == nil {
		return w.doubted(Outcome{Findings: set.lastingRefusals()}).Findings
	}
	defer p.delete()
	if f := w.noNodeHolds(p); f != nil {
		return w.doubted(Outcome{Findings: []report.Finding{*f}}).Findings
	}
	return nil
}

// lastingRefusals makes a warning of a quota that would have room once other pods have ended.
func (s *podSet) lastingRefusals() []report.Finding {
	findings := s.refused().Findings
	for i, f := range findings {
		if f.Code.Stage() != "quota" || len(f.Shortfalls) == 0 {
			continue
		}
		neverFits := func(e shim.Excess) bool {
			return "ResourceQuota "+e.Quota == f.Shortfalls[0].Holder && e.Requested.Cmp(e.Hard) > 0
		}
		if !slices.ContainsFunc(s.exceeded, neverFits) {
			findings[i].Severity, findings[i].Notes = report.Warning, append(f.Notes, "other pods may have ended by the time that it is resumed")
		}
	}
	return findings
}
