// Package report is the vocabulary in which checks and diagnoses answer, and its renderings.
package report

import (
	"slices"
)

// Verdict is the answer to "will it run?".
type Verdict string

const (
	// Runs assumes that images pull and that processes stay up.
	Runs Verdict = "runs"
	// Fails means that the report holds an error.
	Fails Verdict = "fails"
	// Unknown means no error, but something unchecked could change the answer.
	Unknown Verdict = "unknown"
)

// Report is what the terminal, the API and the console all show.
type Report struct {
	Verdict    Verdict     `json:"verdict" enum:"runs,fails,unknown"`
	Findings   []Finding   `json:"findings" nullable:"false"`
	Unchecked  []Unchecked `json:"unchecked" nullable:"false"`
	Fix        *Fix        `json:"fix,omitempty"`
	Wait       *Wait       `json:"wait,omitempty" doc:"From a server: set if the release fails, and waiting could end every error"`
	Quota      []QuotaUse  `json:"quota,omitempty"`
	Placements []Placement `json:"placements,omitempty"`
	Cost       *Cost       `json:"cost,omitempty" doc:"From a server, on a cluster that has prices"`
	Diff       *Diff       `json:"diff,omitempty"`
	Basis      string      `json:"basis,omitempty" doc:"From a server: what the check stood on. A request that sends it as reviewed applies just what this report shows"`
}

// Unchecked is something that Berth could not see and that could change the verdict.
// What cannot change it belongs in a finding of severity Note.
type Unchecked struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Code is stable, and is what users accept the thing by. Only a check gives one.
	Code Code `json:"code,omitempty" example:"unchecked/webhooks" doc:"A stable name for it. Only a check gives one"`
}

// Fix is a values layer with which the same check was run again, and gave no error and nothing newly unchecked.
type Fix struct {
	// Verdict is what that check gave.
	Verdict Verdict `json:"verdict,omitempty" enum:"runs,unknown"`
	// Description says what changes and what that costs.
	Description string         `json:"description"`
	Values      map[string]any `json:"values"`
	// Placeholders are the paths in Values that stand for a secret, which a list had to repeat and the fix does not change.
	Placeholders []string `json:"placeholders,omitempty"`
	// Flags is Values as Helm flags, quoted for a POSIX shell.
	Flags []string `json:"flags,omitempty"`
	// Edits are the same change as the fewest steps on the request's own values. Only the server's check gives them.
	Edits []FixEdit `json:"edits,omitempty" doc:"The same change as steps to take in order on the request's own values, for editing a file. Only a check has them"`
}

// FixEdit sets or removes one value. It may lie inside a list, which Values must repeat whole.
type FixEdit struct {
	Path   []any `json:"path" doc:"Keys as strings, and places in lists as numbers"`
	Value  any   `json:"value,omitempty" doc:"Null if it is left out"`
	Remove bool  `json:"remove,omitempty"`
}

// QuotaUse follows one key of one ResourceQuota through the deployment, as Kubernetes quantities.
type QuotaUse struct {
	Quota    string `json:"quota"`
	Resource string `json:"resource"`
	Hard     string `json:"hard"`
	Before   string `json:"before"`
	Peak     string `json:"peak"`
	After    string `json:"after"`
	// Asked is the use that the release would come to if the quota let it, and is set only if that is past Hard.
	Asked string `json:"asked,omitempty"`
}

// Placement is a node that would fit pods of a workload. The real scheduler may prefer another.
type Placement struct {
	Object Object `json:"object"`
	Node   string `json:"node"`
	Pods   int    `json:"pods"`
}

// Baseline is what a diff compares with: what the cluster has of the release, which after a failure may be of several revisions.
// It is zero for an applier that keeps no revisions.
type Baseline struct {
	Revision int    `json:"revision,omitempty" doc:"The newest revision of which anything is applied"`
	Version  string `json:"version,omitempty" doc:"The version of that revision's chart"`
	Earlier  []int  `json:"earlierRevisions,omitempty" doc:"The revisions that the rest comes from, if that one is applied only in part"`
	// NothingApplied is as after helm uninstall --keep-history, or an install whose first hook failed.
	NothingApplied bool `json:"nothingApplied,omitempty" doc:"The release has revisions, and the cluster has none of them"`
}

// Diff is what an upgrade changes. It never holds Secret data.
type Diff struct {
	Baseline
	Values  []ValueChange  `json:"values,omitempty"`
	Objects []ObjectChange `json:"objects,omitempty"`
	// Restarts are the workloads whose pods are replaced.
	Restarts []Object `json:"restarts,omitempty"`
}

// ValueChange is one path whose effective value differs from the applied one.
type ValueChange struct {
	Path   string `json:"path"`
	Before any    `json:"before,omitempty"`
	After  any    `json:"after,omitempty"`
}

// ObjectChange is one object that an upgrade adds, changes or removes.
type ObjectChange struct {
	Object Object `json:"object"`
	Change string `json:"change" enum:"added,changed,removed"`
	// Patch is a unified diff of the object's YAML.
	Patch string `json:"patch,omitempty"`
}

// Add records findings and keeps the verdict true. A further error withdraws the offer to wait.
func (r *Report) Add(findings ...Finding) {
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error }) {
		r.Wait = nil
	}
	r.Findings = append(r.Findings, findings...)
	r.Settle()
}

// Skip records what could not be checked, each thing once, and keeps the verdict true.
func (r *Report) Skip(things ...Unchecked) {
	for _, thing := range things {
		if !slices.Contains(r.Unchecked, thing) {
			r.Unchecked = append(r.Unchecked, thing)
		}
	}
	r.Settle()
}

// Settle puts the gravest findings first and derives the verdict. Call it after changing the lists directly.
func (r *Report) Settle() {
	// Clients are promised arrays, never null.
	if r.Findings == nil {
		r.Findings = []Finding{}
	}
	if r.Unchecked == nil {
		r.Unchecked = []Unchecked{}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return CompareSeverity(a.Severity, b.Severity) })
	switch {
	case r.Count(Error) > 0:
		r.Verdict = Fails
	case len(r.Unchecked) > 0:
		r.Verdict = Unknown
	default:
		r.Verdict = Runs
	}
}

// Unaccepted lists the codes of the findings that lose data, less those that the user has accepted.
func (r *Report) Unaccepted(accepted []Code) (codes []Code) {
	for _, finding := range r.Findings {
		if finding.LosesData && !slices.Contains(accepted, finding.Code) && !slices.Contains(codes, finding.Code) {
			codes = append(codes, finding.Code)
		}
	}
	return codes
}

// Count is the number of findings of one severity.
func (r *Report) Count(severity Severity) int {
	n := 0
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}
