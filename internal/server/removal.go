package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/workspace"
)

// AbandonField is the location of the error that refuses to remove a binding whose cluster does not answer.
const AbandonField = "query.abandon"

// Removal is embedded in the input of a route that deletes what instances run in.
type Removal struct {
	RemoveInstances bool     `query:"removeInstances" doc:"Uninstall the instances first, and wait for that. Without it, any instance is a conflict"`
	Abandon         bool     `query:"abandon" doc:"Leave the namespace and all in it on the cluster, which need not answer"`
	Forget          []string `query:"forget,explode" doc:"A cluster that does not answer: abandon its binding, and forget its instances without uninstalling them. If it answers, that is a conflict"`
}

func (s *Server) deleteBinding(ctx context.Context, in *struct {
	BindingPath
	etag.Condition
	Removal
}) (*struct{}, error) {
	binding, err := s.Workspaces.Binding(ctx, in.Workspace, in.Cluster)
	if err := cmp.Or(err, binding.Meets(in.Condition)); err != nil {
		return nil, err
	}
	return nil, s.removeBindings(ctx, []workspace.Binding{binding}, in.Removal, in.Condition)
}

func (s *Server) deleteWorkspace(ctx context.Context, in *struct {
	WorkspacePath
	etag.Condition
	Removal
}) (*struct{}, error) {
	found, err := s.Workspaces.Get(ctx, authz.CallerOf(ctx), in.Workspace)
	if err := cmp.Or(err, found.Meets(in.Condition)); err != nil {
		return nil, err
	}
	if err := s.removeBindings(ctx, found.Bindings, in.Removal, etag.Condition{}); err != nil {
		return nil, err
	}
	return nil, s.Workspaces.DeleteUnbound(ctx, in.Workspace)
}

// departure is a binding that is to be removed.
type departure struct {
	workspace.Binding
	instances []string
	// forget is whether the request names the cluster as one that does not answer.
	forget bool
}

// removeBindings looks at all of them before it touches one, so that a refusal leaves a workspace whole.
func (s *Server) removeBindings(ctx context.Context, bindings []workspace.Binding, removal Removal, when etag.Condition) error {
	for _, cluster := range removal.Forget {
		if !slices.ContainsFunc(bindings, func(b workspace.Binding) bool { return b.Cluster == cluster }) {
			return fault.Conflict.Errorf("cluster %q is to be forgotten, but this request removes no binding to it", cluster)
		}
	}
	var departures []departure
	var instances, left []string
	for _, binding := range bindings {
		d, err := s.departureOf(ctx, binding)
		d.forget = slices.Contains(removal.Forget, binding.Cluster)
		if err := cmp.Or(err, d.refusal(removal)); err != nil {
			return err
		}
		departures, instances = append(departures, d), append(instances, d.instances...)
		if removal.Abandon || d.forget {
			left = append(left, d.leftBehind())
		}
	}
	if len(instances) > 0 {
		audit.Note(ctx, "instances", listed(instances))
	}
	if len(left) > 0 {
		audit.Note(ctx, "abandon", "true")
		audit.Note(ctx, "left", strings.Join(left, "; "))
	}
	for _, d := range departures {
		if err := s.depart(ctx, d, removal, when); err != nil {
			return err
		}
	}
	return nil
}

// departureOf asks the cluster whether it answers at this moment.
func (s *Server) departureOf(ctx context.Context, binding workspace.Binding) (d departure, err error) {
	if _, err = s.Clusters.Ping(ctx, binding.Cluster); err != nil {
		return d, err
	}
	if d.Binding, err = s.Workspaces.Binding(ctx, binding.Workspace, binding.Cluster); err != nil {
		return d, err
	}
	d.instances, err = s.Instances.Records.Names(ctx, binding.Workspace, binding.Cluster)
	return d, err
}

// refusal is an error unless what was asked for suits the cluster as it is now. The server never chooses between uninstalling and forgetting.
func (d departure) refusal(removal Removal) error {
	gone, occupied := d.UnreachableSince != nil, len(d.instances) > 0
	switch {
	case d.forget && !gone:
		return fault.Conflict.Errorf("cluster %s answers again, so nothing was changed: look at the workspace and decide anew", d.Cluster)
	case d.forget:
		return nil
	case gone && (occupied || !removal.Abandon):
		return d.outage()
	case occupied && !removal.RemoveInstances:
		return fault.Conflict.Errorf("workspace %s still has instances (%s): uninstall them, or ask to remove them too", d.Workspace, listed(d.instances))
	}
	return nil
}

func (d departure) outage() error {
	refusal := problem(http.StatusBadGateway, fmt.Sprintf("%s. If it is gone for good, abandon the binding, which leaves %s", d.Problem, d.leftBehind()))
	if len(d.instances) > 0 {
		refusal = problem(http.StatusConflict, fmt.Sprintf("workspace %s still has instances, which can be forgotten but not uninstalled: %s", d.Workspace, refusal.Detail))
	}
	refusal.Errors = []FieldError{{Location: AbandonField, Message: refusal.Detail}}
	return refusal
}

// leftBehind is what abandoning the binding leaves.
func (d departure) leftBehind() string {
	left := fmt.Sprintf("namespace %s on cluster %s with its volumes and Secrets", d.Namespace, d.Cluster)
	if d.UnreachableSince != nil && len(d.instances) > 0 {
		left += ", and the releases of " + listed(d.instances)
	}
	return left
}

func (s *Server) depart(ctx context.Context, d departure, removal Removal, when etag.Condition) error {
	if d.forget {
		return s.DB.Tx(ctx, func(ctx context.Context) error {
			for _, name := range d.instances {
				if err := s.Instances.Records.Forget(ctx, instance.Ref{Workspace: d.Workspace, Name: name}); err != nil && !errors.Is(err, fault.NotFound) {
					return err
				}
			}
			return s.Workspaces.Abandon(ctx, d.Binding, when)
		})
	}
	if err := d.Meets(when); err != nil {
		return err
	}
	if len(d.instances) > 0 {
		if err := s.Instances.Removals.RemoveAll(ctx, authz.CallerOf(ctx).Name, d.Workspace, d.Cluster); err != nil {
			return err
		}
	}
	remove := s.Workspaces.Unbind
	if removal.Abandon {
		remove = s.Workspaces.Abandon
	}
	err := remove(ctx, d.Binding, when)
	if len(d.instances) > 0 && errors.Is(err, fault.Stale) {
		// A 412 would say that nothing has changed.
		return fault.Conflict.Errorf("the instances are uninstalled, but the binding stays, because someone else changed it meanwhile: look at it and try again")
	}
	return err
}

// listed names the first few, and counts the rest.
func listed(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
