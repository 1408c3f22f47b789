package server

import (
	"context"
	"errors"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/firstrun"
	"github.com/berth-sh/berth/internal/instance"
)

func (s *Server) firstRunRoutes() {
	handle(s, route{ID: "get-first-run", Pattern: "GET /first-run", Rule: authz.Admins, Summary: "Show how far the server is from a running release"}, s.getFirstRun)
	handle(s, route{ID: "end-first-run", Pattern: "DELETE /first-run", Rule: authz.Admins, Summary: "End the console's guide before a release has run"}, s.endFirstRun)
}

// FirstRun is the steps to a running release, each as it is now.
type FirstRun struct {
	Cluster   FirstStep `json:"cluster" doc:"A cluster answers"`
	Registry  FirstStep `json:"registry" doc:"A registry lists a chart"`
	Workspace FirstStep `json:"workspace"`
	Quota     FirstStep `json:"quota" doc:"A workspace has a binding with a quota, which its cluster has taken"`
	Release   FirstStep `json:"release" doc:"An install was accepted, and has not failed"`
	Running   FirstStep `json:"running" doc:"An instance is healthy, or has completed"`
}

// FirstStep names the thing that has done a step, or else one that has yet to.
type FirstStep struct {
	Done      bool   `json:"done"`
	Name      string `json:"name,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Problem   string `json:"problem,omitempty" doc:"Why it has not, if that is known"`
}

// offer keeps the first candidate that is done, or else the first.
func (step *FirstStep) offer(candidate FirstStep) {
	if step.Name == "" || candidate.Done && !step.Done {
		*step = candidate
	}
}

func (s *Server) getFirstRun(ctx context.Context, _ *struct{}) (*answer[FirstRun], error) {
	var run FirstRun
	err := errors.Join(s.firstCluster(ctx, &run), s.firstRegistry(ctx, &run), s.firstWorkspace(ctx, &run), s.firstRelease(ctx, &run))
	return reply(run, err)
}

func (s *Server) endFirstRun(ctx context.Context, _ *struct{}) (*struct{}, error) {
	return nil, firstrun.End(ctx, s.DB)
}

func (s *Server) firstCluster(ctx context.Context, run *FirstRun) error {
	clusters, err := s.Clusters.List(ctx, db.Page{})
	for _, c := range clusters.Items {
		run.Cluster.offer(FirstStep{Done: c.Healthy && c.UnreachableSince == nil, Name: c.Name, Problem: c.Problem})
	}
	return err
}

func (s *Server) firstRegistry(ctx context.Context, run *FirstRun) error {
	registries, err := s.Catalog.Registries(ctx, db.Page{})
	for i := 0; i < len(registries.Items) && err == nil && !run.Registry.Done; i++ {
		var status catalog.RegistryStatus
		name := registries.Items[i].Name
		status, err = s.Catalog.Status(ctx, name)
		run.Registry.offer(FirstStep{Done: status.State == catalog.Ready, Name: name, Problem: status.Problem})
	}
	return err
}

func (s *Server) firstWorkspace(ctx context.Context, run *FirstRun) error {
	workspaces, err := s.Workspaces.List(ctx, authz.CallerOf(ctx), "", db.Page{})
	for _, w := range workspaces.Items {
		run.Workspace.offer(FirstStep{Done: true, Name: w.Name})
		for _, b := range w.Bindings {
			run.Quota.offer(FirstStep{Done: len(b.Quota) > 0 && b.Problem == "", Name: b.Cluster, Workspace: w.Name, Problem: b.Problem})
		}
	}
	if run.Quota.Workspace != "" {
		run.Workspace.Name = run.Quota.Workspace
	}
	return err
}

func (s *Server) firstRelease(ctx context.Context, run *FirstRun) error {
	records, err := s.Instances.Records.Where(ctx, `status NOT IN ('uninstalling', 'uninstalled') ORDER BY status = 'failed', updated_at DESC LIMIT 100`)
	// All at once, since each call may wait for a cluster.
	summaries := make([]*instance.InstanceSummary, len(records))
	for i := range records {
		summaries[i] = &records[i].InstanceSummary
	}
	s.Instances.Health.Fill(ctx, summaries...)
	for _, r := range records {
		runs := !r.Busy() && r.Health.State.Runs()
		run.Release.offer(FirstStep{Done: runs || r.Status != instance.Failed, Name: r.Name, Workspace: r.Workspace})
		run.Running.offer(FirstStep{Done: runs, Name: r.Name, Workspace: r.Workspace, Problem: r.Health.Reason})
	}
	if run.Running.Done {
		run.Running.Problem = ""
		run.Release = run.Running
	}
	return err
}
