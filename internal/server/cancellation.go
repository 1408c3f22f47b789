package server

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
)

const cancelKeyHeader = "Cancel-Key"

func (s *Server) cancellationRoutes() {
	handle(s, route{ID: "cancel-request", Pattern: "POST /cancellations", Rule: authz.SignedIn, InSteps: true, Summary: "Keep a request of yours from changing anything, unless it has begun to"}, s.cancelRequest)
}

// Cancellation names the request to cancel.
type Cancellation struct {
	Key string `json:"key" minLength:"1" doc:"The request's Cancel-Key header"`
}

func (s *Server) cancelRequest(ctx context.Context, in *struct{ Body Cancellation }) (*struct{}, error) {
	return nil, s.CancelKeys.Cancel(ctx, in.Body.Key)
}

// heedCancellation claims a change's key: with its first write if the route allows, or else before the handler runs.
func (s *Server) heedCancellation(ctx context.Context, r route, key string) (context.Context, error) {
	switch {
	case key == "" || r.ReadOnly || r.Rule == authz.Anyone:
		return ctx, nil
	case r.Cancellable:
		return s.DB.AlsoBeforeCommit(ctx, func(ctx context.Context) error { return s.CancelKeys.Claim(ctx, key) }), nil
	default:
		return ctx, s.CancelKeys.Claim(audit.Step(ctx), key)
	}
}

func (s *Server) tidyCancelKeys(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.CancelKeys.Tidy(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("could not forget old keys for cancelling", "error", err)
		}
	}, time.Hour)
}
