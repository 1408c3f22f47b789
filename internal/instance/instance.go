// Package instance is what Berth stores of Helm releases in bindings and of their operations, and how it shows them.
package instance

import (
	"time"

	"github.com/berth-sh/berth/internal/report"
)

// Status is Helm's word for the state of a release, or Stopped.
type Status string

const (
	PendingInstall  Status = "pending-install"
	PendingUpgrade  Status = "pending-upgrade"
	PendingRollback Status = "pending-rollback"
	Uninstalling    Status = "uninstalling"
	// Deployed means that the workloads became ready.
	Deployed Status = "deployed"
	Failed   Status = "failed"
	// Stopped is a deployed revision whose workloads run no pods.
	Stopped Status = "stopped"
	// Uninstalled is a release that was removed beside Berth.
	Uninstalled Status = "uninstalled"
)

// Pending reports whether Berth or the Helm program is changing the release, or was until it was killed.
func (s Status) Pending() bool {
	return s != Deployed && s != Failed && s != Stopped && s != Uninstalled
}

// InstanceSummary is an instance as lists show it.
type InstanceSummary struct {
	Name      string     `json:"name"`
	Workspace string     `json:"workspace"`
	Cluster   string     `json:"cluster"`
	Namespace string     `json:"namespace"`
	Chart     string     `json:"chart"`
	Version   string     `json:"version"`
	Digest    string     `json:"digest" doc:"Of the chart as it was pulled. Empty for a release that was made outside Berth"`
	Status    Status     `json:"status" enum:"pending-install,pending-upgrade,pending-rollback,uninstalling,uninstalled,deployed,failed,stopped"`
	Action    Kind       `json:"action,omitempty" enum:"install,upgrade,rollback,uninstall,stop,resume" doc:"The kind of the operation that Berth is running, or that waits in line. A pending status without it is that of the Helm program"`
	Position  int        `json:"position,omitempty" doc:"Set while that operation waits in line: its place, from 1, among those that want the same room"`
	Revision  int        `json:"revision" doc:"Helm's latest revision; 0 until there is one"`
	CreatedAt time.Time  `json:"createdAt"`
	UpdatedAt time.Time  `json:"updatedAt"`
	ExpiresAt *time.Time `json:"expiresAt,omitempty" doc:"When Berth stops it"`
	Health    Health     `json:"health"`

	GPUs       *GPUs  `json:"gpus,omitempty" doc:"Present while it holds accelerators"`
	StopReason string `json:"stopReason,omitempty" doc:"Why Berth has stopped it, if that was for its idle GPUs"`
}

// Busy reports whether one of Berth's operations has not finished.
func (s InstanceSummary) Busy() bool { return s.Action != "" }

// Instance is a Helm release in a binding.
type Instance struct {
	InstanceSummary
	Values       Values         `json:"values" doc:"valuesYaml and values, merged. Chart defaults and presets are not in it"`
	ValuesYAML   string         `json:"valuesYaml,omitempty" doc:"The text as it was sent, if it was the only input, for editing"`
	ValuesHidden bool           `json:"valuesHidden,omitempty" doc:"True for viewers, who see keys but no contents"`
	Preset       string         `json:"preset,omitempty"`
	Notes        string         `json:"notes,omitempty" doc:"The chart's NOTES.txt. Hidden from viewers"`
	Report       *report.Report `json:"report,omitempty" doc:"The latest check"`
	Operation    Operation      `json:"operation" doc:"The operation that runs or waits in line, or else the last one"`
}

// Kind is what an operation does.
type Kind string

const (
	Install   Kind = "install"
	Upgrade   Kind = "upgrade"
	Rollback  Kind = "rollback"
	Uninstall Kind = "uninstall"
	Stop      Kind = "stop"
	Resume    Kind = "resume"
	// Adopt records a revision that was made outside Berth.
	Adopt Kind = "adopt"
)

// HelmActor is the actor of an Adopt. No user's name has a capital letter.
const HelmActor = "Helm"

// State is how far an operation has come.
type State string

const (
	// Waiting is in line for room, and has no job yet. Queued has its room, and its job is about to be taken.
	Waiting   State = "waiting"
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	// Unsuccessful is final, like Succeeded.
	Unsuccessful State = "failed"
)

// Operation is one change to an instance. It makes at most one Helm revision, however often it is interrupted.
type Operation struct {
	ID           string           `json:"id"`
	Kind         Kind             `json:"kind" enum:"install,upgrade,rollback,uninstall,stop,resume,adopt"`
	State        State            `json:"state" enum:"waiting,queued,running,succeeded,failed"`
	Actor        string           `json:"actor" doc:"Empty if Berth acted by itself, and Helm for a revision that was made beside it"`
	Overridden   bool             `json:"overridden,omitempty" doc:"An owner deployed it although the check failed"`
	Progress     string           `json:"progress,omitempty" doc:"What it is doing or waiting for"`
	Position     int              `json:"position,omitempty" doc:"While it waits in line: its place, from 1, among those that want the same room"`
	Wait         *report.Wait     `json:"wait,omitempty" doc:"While it waits in line: what is short, and when room comes back"`
	GivesUpAt    *time.Time       `json:"givesUpAt,omitempty" doc:"While it waits in line: when it fails unless it has started"`
	Cause        string           `json:"cause,omitempty" doc:"Why it failed"`
	Warning      string           `json:"warning,omitempty" doc:"What it left undone although it succeeded, such as pods that a stop could not free or a workload that waits in its queue"`
	LeftUnderWay bool             `json:"leftUnderWay,omitempty" doc:"The warning only names workloads that were still queued or running. The health tells how they do now"`
	CommandLine  string           `json:"commandLine,omitempty" doc:"How to follow up the cause or the warning in a terminal"`
	Findings     []report.Finding `json:"findings,omitempty" doc:"The diagnosis at the time that it failed"`
	CreatedAt    time.Time        `json:"createdAt"`
	FinishedAt   *time.Time       `json:"finishedAt,omitempty"`
}

// Revision is one entry of an instance's history.
type Revision struct {
	Revision   int                  `json:"revision"`
	Status     string               `json:"status" enum:"pending-install,pending-upgrade,pending-rollback,deployed,superseded,uninstalled,failed,stopped"`
	Chart      string               `json:"chart"`
	Version    string               `json:"version"`
	Digest     string               `json:"digest"`
	RollbackTo int                  `json:"rollbackTo,omitempty" doc:"The revision that a rollback or a resume went back to"`
	Values     Values               `json:"values"`
	ValuesYAML string               `json:"valuesYaml,omitempty" doc:"The text as it was sent, if it was the only input"`
	Changes    []report.ValueChange `json:"changes" doc:"How values differs from the revision before"`
	Diff       *report.Diff         `json:"diff,omitempty" doc:"What the check expected to change"`
	Operation  Operation            `json:"operation"`
}

// EffectiveValue is one value that the chart sees, and where it came from.
type EffectiveValue struct {
	report.Value
	Overrides []report.Value `json:"overrides,omitempty" doc:"What lower layers had set, nearest first"`
}

// Share is what one instance uses of its binding's quota.
type Share struct {
	Instance string            `json:"instance" doc:"Empty for what belongs to no instance"`
	Used     map[string]string `json:"used" doc:"Quantities by quota key, such as requests.cpu"`
	Pods     int               `json:"pods" doc:"Those that have not finished and are not being deleted"`
	Ready    int               `json:"ready" doc:"How many of those are ready"`
}
