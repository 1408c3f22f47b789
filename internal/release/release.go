// Package release carries out one Helm operation in a worker process that holds only a tenant's token.
//
// An attempt can be killed at any moment and run again: it starts from what Helm's records say,
// and a revision that it left pending is taken up with the same number and the same manifest.
// No worker waits for more than a moment: it parks, and the server starts another when the wait is over.
package release

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/release/running"
)

// Verb is what to do to a release.
type Verb string

const (
	// Deploy installs a chart, or upgrades to it.
	Deploy    Verb = "deploy"
	Rollback  Verb = "rollback"
	Uninstall Verb = "uninstall"
	// Stop and Resume change the live workloads, and make no revision. But a Resume with From is a rollback
	// without hooks, for a release that an earlier version of Berth has stopped with a revision.
	Stop   Verb = "stop"
	Resume Verb = "resume"
	// TakeOver marks revision From failed, for the reason in Order.Abort, if it is the last and is pending or uninstalling.
	TakeOver Verb = "take over"
)

// Request is one attempt at an operation.
type Request struct {
	Verb Verb
	// Operation is stamped on the revision, by which a later attempt knows it as its own.
	Operation       string
	Name, Namespace string
	// Kubeconfig holds the tenant's token.
	Kubeconfig []byte
	// Descriptions are those of the kinds of workload that the server knows besides the shipped ones.
	Descriptions []string
	// Exists says that Berth has made or adopted a revision. If not, a release of this name is someone else's.
	Exists bool
	// Checked, if set, is the last revision when the request was checked. No revision is made on top of another.
	Checked int
	// Revision is the one that an earlier attempt has made, and Wait what the last one that parked has left.
	Revision int
	Wait     Wait
	// Chart is an archive, and Values replace all earlier ones. Both are for Deploy.
	Chart  []byte
	Values map[string]any
	// From is the revision that Rollback and Resume go back to.
	From      int
	SkipHooks bool
	// DeleteClaims names the claims whose loss the user has accepted, and DeleteVolumes has an uninstall delete all of
	// the release's. No other claim that holds data is ever deleted.
	DeleteClaims  []string
	DeleteVolumes bool
	// Stopped says that the release was meant to have no pods when the operation began.
	Stopped bool
	// Tops gives, for a Stop, the release's object that each of its pods descends from. The tenant may not read every owner in between.
	Tops map[types.UID]metav1.OwnerReference
	Order
}

// Order is what the server tells a worker, at the start and then again and again.
type Order struct {
	// Until ends the lease. From then on the worker sends nothing to the cluster.
	Until time.Time
	// Abort, if set, is why the operation is given up. It becomes the failed revision's description.
	Abort string
}

// Outcome is how an attempt ended.
type Outcome string

const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Interrupted decides nothing: run another attempt.
	Interrupted Outcome = "interrupted"
	// Parked decides nothing either: run another attempt once the report's Wait is over.
	Parked Outcome = "parked"
)

// Phase is how far a running attempt has come.
type Phase string

const (
	Applying    Phase = "applying"
	RunningHook Phase = "running a hook"
	Waiting     Phase = "waiting"
	Removing    Phase = "removing"
	Stopping    Phase = "stopping"
	Resuming    Phase = "resuming"
)

// Report is a message from a worker: a Phase while it runs, and an Outcome last.
type Report struct {
	Phase   Phase
	Outcome Outcome
	// Revision is the one that the operation made, or 0.
	Revision int
	// Awaited is the object that an uninstall or a stop waits to see gone.
	Awaited string
	Cause   string
	// CommandLine is how to follow the cause's advice in a terminal.
	CommandLine string
	// Warning is what a success has left undone.
	Warning string
	// Queued names the workloads that a success has left waiting in their queues, Crowded those that it has left
	// waiting for a node, and Unfinished the Jobs that ran on past the timeout.
	Queued, Crowded, Unfinished string
	Notes                       string
	Wait                        *Wait
	// Withdrawn is what a failure has done about the pods that it left waiting.
	Withdrawn *running.Withdrawn
}
