package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
)

func (s *Server) diagnosticRoutes() {
	handle(s, route{ID: "get-diagnostics", Pattern: "GET " + instancePath + "/diagnostics", Rule: authz.Viewers, Summary: "Show what an instance consists of, and what is wrong with it"}, s.getDiagnostics)
	handle(s, route{ID: "get-logs", Pattern: "GET " + instancePath + "/logs", Rule: authz.Deployers, Summary: "Read or follow an instance's logs, as plain text"}, s.getLogs)
	s.api.OpenAPI().Paths[instancePath+"/logs"].Get.Responses["200"].Content = map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}}}
}

func (s *Server) getDiagnostics(ctx context.Context, ref *instance.Ref) (*answer[*diagnose.Diagnostics], error) {
	release, clusterName, err := s.openRelease(ctx, *ref)
	if err != nil {
		return nil, err
	}
	diagnostics, err := release.Diagnose(ctx)
	if err != nil {
		return nil, cluster.Failure(clusterName, err)
	}
	if !authz.CallerOf(ctx).Role.Includes(authz.Deployer) {
		diagnostics.Report.Findings = diagnose.WithoutLogs(diagnostics.Report.Findings)
	}
	return reply(diagnostics, nil)
}

func (s *Server) getLogs(ctx context.Context, in *struct {
	instance.Ref
	diagnose.LogOptions
}) (*huma.StreamResponse, error) {
	release, clusterName, err := s.openRelease(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	logs, err := release.Logs(ctx, in.LogOptions)
	if err != nil {
		return nil, cluster.Failure(clusterName, err)
	}
	return &huma.StreamResponse{Body: func(call huma.Context) {
		defer func() { _ = logs.Close() }()
		_, w := humago.Unwrap(call)
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Accel-Buffering", "no") // Or nginx would hold followed lines back.
		// A silent container must not keep the caller waiting for the header.
		if _, err := (flusher{w}).Write(nil); err == nil {
			_ = logs.Copy(flusher{w}) // Once the answer has begun, a failure can only end it.
		}
	}}, nil
}

// openRelease reads with the tenant's credentials, so the answer holds nothing that the tenant could not see.
func (s *Server) openRelease(ctx context.Context, ref instance.Ref) (_ *diagnose.Release, clusterName string, err error) {
	place, err := s.Instances.Locate(ctx, ref.Workspace, ref.Name)
	if err != nil {
		return nil, "", err
	}
	release, err := diagnose.Open(place.Config, place.Namespace, ref.Name)
	return release, place.Cluster, err
}

// flusher sends each write on at once.
type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
