package instance

import (
	"time"

	"github.com/berth-sh/berth/internal/report"
)

// OperationRecord is a row of operations, without its two large columns: origins and input.
type OperationRecord struct {
	Operation
	// Instance is the ID of its instance.
	Instance string
	// Revision is the one that it made, and From the one that it started from. Each is 0 for none.
	Revision, From int
	SkipHooks      bool
	Content        Content
	Notes          string
	Timeout        time.Duration
	// Deadline is nil until its first attempt.
	Deadline *time.Time
	// Job is its job in River.
	Job int64
	// Aborted says that it is to be given up, for the reason in Cause.
	Aborted bool
	// Parked says that it only waits for its cluster, with no worker.
	Parked bool
}

// Content is what a revision is made of. Its JSON is a stored format, like that of Input and Outcome.
type Content struct {
	Chart      string         `json:"chart"`
	Version    string         `json:"version"`
	Digest     string         `json:"digest"`
	Preset     string         `json:"preset,omitempty"`
	Values     Values         `json:"values"`
	ValuesYAML string         `json:"valuesYaml,omitempty"`
	Report     *report.Report `json:"report,omitempty"`
}

// Input is what a worker needs. The chart is kept so that a registry's outage cannot stop an install or an upgrade.
type Input struct {
	Archive []byte         `json:"archive"`
	Values  map[string]any `json:"values"`
	// DeleteClaims and DeleteVolumes are those of release.Request.
	DeleteClaims  []string `json:"deleteClaims,omitempty"`
	DeleteVolumes bool     `json:"deleteVolumes,omitempty"`
}

// Outcome is written when an operation is aborted, and when it ends.
type Outcome struct {
	Cause        string           `json:"cause,omitempty"`
	Findings     []report.Finding `json:"findings,omitempty"`
	Warning      string           `json:"warning,omitempty"`
	Notes        string           `json:"notes,omitempty"`
	LeftUnderWay bool             `json:"leftUnderWay,omitempty"`
	CommandLine  string           `json:"commandLine,omitempty"`
}

// Outcome is what is stored of how the operation ended.
func (op *OperationRecord) Outcome() Outcome {
	return Outcome{Cause: op.Cause, CommandLine: op.CommandLine, Warning: op.Warning, Findings: op.Findings, Notes: op.Notes, LeftUnderWay: op.LeftUnderWay}
}

// Succeeded is false of an operation that has not finished.
func (op *OperationRecord) Succeeded() bool { return op.State == Succeeded }

var pendingStatus = map[Kind]Status{
	Install: PendingInstall, Upgrade: PendingUpgrade, Stop: PendingUpgrade,
	Rollback: PendingRollback, Resume: PendingRollback, Uninstall: Uninstalling,
}

// Status is that of an instance whose latest operation this is.
func (op *OperationRecord) Status() Status {
	switch {
	case op.State == Unsuccessful:
		return Failed
	case !op.Succeeded():
		return pendingStatus[op.Kind]
	case op.Kind == Stop:
		return Stopped
	default:
		return Deployed
	}
}
