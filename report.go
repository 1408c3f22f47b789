package berth

import "github.com/berth-sh/berth/internal/report"

// A report and its parts. Encoded as JSON, a Report is what `berth check -o json` prints.
type (
	// Report has a Verdict, Findings with the gravest first, what was Unchecked, and perhaps a Fix.
	Report = report.Report
	// Verdict is Runs, Fails or Unknown.
	Verdict = report.Verdict
	// Finding is one cause: a stable Code, a Severity, a Message, and the Object, Values and Template behind it.
	Finding = report.Finding
	// Severity is Error, Warning or Note.
	Severity = report.Severity
	// Fix holds the Values with which the same check gave no error and nothing newly unchecked, that check's Verdict,
	// the values as Flags, and a Description of their cost.
	Fix = report.Fix
)

// The verdicts. Unknown means no error, but something unchecked could change the answer.
const (
	Runs    = report.Runs
	Fails   = report.Fails
	Unknown = report.Unknown
)

// The severities. Only an Error keeps a release from running.
const (
	Error   = report.Error
	Warning = report.Warning
	Note    = report.Note
)
