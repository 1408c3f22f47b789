package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
)

func (s *Server) diagnosticRoutes() {
	handle(s, route{ID: "get-diagnostics", Pattern: "GET " + instancePath + "/diagnostics", Rule: authz.Viewers, Pulls: true, Summary: "Show what an instance consists of, and what is wrong with it"}, s.getDiagnostics)
	handle(s, route{ID: "get-logs", Pattern: "GET " + instancePath + "/logs", Rule: authz.Deployers, Streams: true, Summary: "Read or follow an instance's logs, as plain text"}, s.getLogs)
	s.api.OpenAPI().Paths[instancePath+"/logs"].Get.Responses["200"].Content = map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}}}
}

func (s *Server) getDiagnostics(ctx context.Context, ref *instance.Ref) (*answer[*diagnose.Diagnostics], error) {
	return reply(s.Instances.Inspector.Diagnose(ctx, *ref))
}

func (s *Server) getLogs(ctx context.Context, in *struct {
	instance.Ref
	diagnose.LogOptions
}) (*huma.StreamResponse, error) {
	logs, err := s.Instances.Inspector.Logs(ctx, in.Ref, in.LogOptions)
	if err != nil {
		return nil, err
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
		if lost := lostAccessOf(ctx); lost != nil {
			// The line is for people, and the trailer for programs.
			_, _ = fmt.Fprintf(w, "[berth] This log ends here: %s\n", lost)
			w.Header().Set(http.TrailerPrefix+"Berth-Error", lost.Error())
		}
	}}, nil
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
