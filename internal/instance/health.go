package instance

import "time"

// HealthState is how an instance is doing on its cluster, whatever Berth or Helm last did.
type HealthState string

const (
	Healthy       HealthState = "healthy"
	Progressing   HealthState = "progressing"
	HealthQueued  HealthState = "queued"
	Degraded      HealthState = "degraded"
	Completed     HealthState = "completed"
	HealthStopped HealthState = "stopped"
	Missing       HealthState = "missing"
	Unknown       HealthState = "unknown"
)

// HealthStates lists them all.
var HealthStates = []HealthState{Healthy, Progressing, HealthQueued, Degraded, Completed, HealthStopped, Missing, Unknown}

// Health is derived for each answer, and is no part of an instance's row.
type Health struct {
	State          HealthState `json:"state" enum:"healthy,progressing,queued,degraded,completed,stopped,missing,unknown"`
	Pods           int         `json:"pods" doc:"Those that have not finished and are not being deleted"`
	Ready          int         `json:"ready" doc:"How many of those are ready"`
	CheckedAt      time.Time   `json:"checkedAt" doc:"When the cluster was last known to be like this: at most ten seconds ago, unless stale is set"`
	Reason         string      `json:"reason,omitempty" doc:"Why it is in this state, by kinds, names and counts"`
	UnfinishedJobs int         `json:"unfinishedJobs,omitempty" doc:"How many of its Jobs, or their like, have yet to end"`
	Interrupted    bool        `json:"interrupted,omitempty" doc:"Kueue has stopped pods of it to give borrowed quota back to its owner, and has yet to admit them again"`
	InterruptedAt  *time.Time  `json:"interruptedAt,omitempty" doc:"When that last happened, while it is interrupted"`
	Borrowed       []Loan      `json:"borrowed,omitempty" doc:"The accelerators that it holds beyond its queue's guarantee, which Kueue would take back first"`
	Stale          bool        `json:"stale,omitempty" doc:"Berth cannot see the cluster, so the state is unknown and the counts are old"`
	LastState      HealthState `json:"lastState,omitempty" enum:"healthy,progressing,queued,degraded,completed,stopped,missing,unknown" doc:"The state at checkedAt, if stale is set and Berth knows of one"`
}

// Loan is a number of accelerators that their owner may take back.
type Loan struct {
	Resource string  `json:"resource" doc:"Such as nvidia.com/gpu"`
	Amount   float64 `json:"amount"`
}

// Runs reports whether an instance in this state does, or has done, what it was deployed for.
func (s HealthState) Runs() bool { return s == Healthy || s == Completed }
