package cause

import "github.com/berth-sh/berth/internal/report"

// OperatorRefuses is a custom resource whose first field breaks a constraint of its operator's. Detail is the bound.
type OperatorRefuses struct {
	By         Refuser
	Constraint Constraint
}

func (OperatorRefuses) Code() report.Code { return "api/operator-refuses" }

// Refuser is the part that refuses a custom resource.
type Refuser int

const (
	// ByController stores the resource, and makes nothing of it.
	ByController Refuser = iota
	ByWebhook
)

// Constraint is what a field has to be. The bound is a value, a name or the path of another field.
type Constraint int

const (
	FieldRequired Constraint = iota
	FieldForbidden
	FieldNeeds
	FieldExcludes
	FieldMustBe
	FieldAtLeast
	FieldAtMost
	FieldAtMostCharacters
	FieldDivides
	FieldMatches
	FieldNotBothZero
	FieldNotAmount
	FieldNotYAML
	FieldRepeats
	FieldMakesBadName
	FieldNamesNothing
	FieldNeedsPort
	FieldNeedsMount
)

const (
	// OperatorIgnoresChange is a change to Fields that the operator does not act on.
	OperatorIgnoresChange Simple = "upgrade/not-rolled-out/ignored"
	// OperatorDoesNotRerun is a change to a job that has started or ended.
	OperatorDoesNotRerun Simple = "upgrade/not-rolled-out/started"
	// OperatorLeavesPods has in Detail the group whose pods nothing will remove.
	OperatorLeavesPods Simple = "upgrade/not-rolled-out/left"
	GroupsNotUpdated   Simple = "upgrade/not-rolled-out/groups"
	OperatorJobFailed  Simple = "upgrade/job-failed/operator"
	OperatorSuspended  Simple = "schedule/gated/operator"
	// MissingCluster has the RayCluster as Related.
	MissingCluster Simple = "reference/missing-cluster"
	// NameMayBeTooLong has in Detail the length that is always safe.
	NameMayBeTooLong Simple = "api/operator-refuses/hash"
	// PodsTakeTurns has in Detail the replicated job whose pods do not all run at once.
	PodsTakeTurns Simple = "schedule/takes-turns"
)

const (
	// KeptToDomain has the topology key in Detail.
	KeptToDomain Topic = "kept-to-domain"
	// NoDomain has a topology key that no node has in Detail.
	NoDomain Topic = "no-domain"
	// AutoscalerInHead says that a container which the resource does not state takes some of the room.
	AutoscalerInHead Topic = "autoscaler-in-head"
	// SecondCluster says that the new pods are those of a cluster that starts beside the old one.
	SecondCluster      Topic = "second-cluster"
	SucceedsWithoutSet Topic = "succeeds-without-set"
)

const (
	// HashLengthUnknown leaves open whether a name fits into a label.
	HashLengthUnknown   Reason = "hash-length-unknown"
	MayLoseWorkers      Reason = "may-lose-workers"
	MayStaySuspended    Reason = "may-stay-suspended"
	NeverReadySuspended Reason = "never-ready-suspended"
)
