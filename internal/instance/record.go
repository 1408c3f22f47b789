package instance

import (
	"cmp"
	"context"
	"errors"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/workspace"
)

// Record is a row of instances. One with no ID has not been stored.
type Record struct {
	InstanceSummary
	ID string
	// OperationID is that of its latest operation.
	OperationID string
	// Waited is the operation that waits in line, or has left it without starting. Waiting is its kind while it waits.
	// That is no Action: the instance is not Busy, and expires, is announced and follows Helm as before.
	Waited  string
	Waiting Kind
	// ResumeTo is above 0 from a stop until something starts the instance.
	ResumeTo        int
	LifetimeSeconds int64
}

// Ref names the instance.
func (r Record) Ref() Ref { return Ref{Workspace: r.Workspace, Name: r.Name} }

// Tenant names the binding, whose workers serve no other.
func (r Record) Tenant() string { return r.Workspace + "/" + r.Cluster }

// Event is an entry of the audit log about the instance.
func (r Record) Event(actor, action string) audit.Event {
	return audit.Event{Actor: actor, Action: action, Workspace: r.Workspace, Target: "/workspaces/" + r.Workspace + "/instances/" + r.Name, Outcome: audit.Succeeded}
}

// Changed is the error for a request that another has overtaken.
func (r Record) Changed() error {
	return fault.Conflict.Errorf("another request has just changed %s: look at it and try again", r.Name)
}

func (r Ref) missing() error {
	return fault.NotFound.Errorf("workspace %s has no instance %q", r.Workspace, r.Name)
}

// Taken is the error for a second instance of this name.
func (r Ref) Taken() error {
	return fault.Conflict.Fieldf("name", "workspace %s already has an instance named %s", r.Workspace, r.Name)
}

// NewRecord is an instance that has yet to be stored, in the workspace's binding on cluster.
func NewRecord(ctx context.Context, workspaces *workspace.Workspaces, ref Ref, cluster string) (Record, error) {
	if chartutil.ValidateReleaseName(ref.Name) != nil {
		return Record{}, fault.Invalid.Fieldf("name", "%.80q is not a valid name: use up to 53 lower-case letters, digits, dashes and dots, and begin and end with a letter or digit", ref.Name)
	}
	binding, err := workspaces.Binding(ctx, ref.Workspace, cluster)
	summary := InstanceSummary{Name: ref.Name, Workspace: ref.Workspace, Cluster: binding.Cluster, Namespace: binding.Namespace}
	return Record{InstanceSummary: summary}, Blame("cluster", err)
}

// Blame puts a missing thing down to the field that named it. A 404 would say that the instance is missing.
func Blame(field string, err error) error {
	if e, ok := errors.AsType[*fault.Error](err); ok && e.Kind == fault.NotFound {
		return fault.Invalid.Fieldf(cmp.Or(e.Field, field), "%s", err)
	}
	return err
}
