package server

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
)

const (
	// accessPeriod is how often Berth looks whether access that is in use has ended.
	accessPeriod = 2 * time.Second
	// maxUnverified is how long a running request outlasts a database that cannot say whether its caller still may.
	maxUnverified = 20 * time.Second
)

// revoking takes the result of a change that may have ended a credential or a role, and revokes the kubeconfigs that depended on it.
func (s *Server) revoking(ctx context.Context, err error) error {
	if err == nil {
		s.revokeKubeconfigs(ctx)
	}
	return err
}

// revokeKubeconfigs fails no request: the change is stored, and a cluster's repair finishes what is left.
func (s *Server) revokeKubeconfigs(ctx context.Context) {
	if err := s.Workspaces.RevokeKubeconfigs(ctx); err != nil {
		s.Log.Warn("could not revoke kubeconfigs yet", "error", err)
	}
}

// endLapsedAccess ends what no request does: the tokens of absent users, and the kubeconfigs of tokens that have expired.
func (s *Server) endLapsedAccess(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.Users.EndAbsentees(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("could not end the access of absent users", "error", err)
		}
		s.revokeKubeconfigs(ctx)
	}, 5*accessPeriod)
}

// lostAccess is the cause with which whileAdmitted ends a context.
type lostAccess struct{ error }

func (l lostAccess) Unwrap() error { return l.error }

// lostAccessOf returns why the request's caller was shut out while it ran, or nil.
func lostAccessOf(ctx context.Context) error {
	if lost, ok := errors.AsType[lostAccess](context.Cause(ctx)); ok {
		return lost.error
	}
	return nil
}

var errUnverified = fault.Busy.Errorf("Berth cannot reach its database to verify your access: try again shortly")

// whileAdmitted returns a context that ends once admit refuses the caller. It asks the database, so it works on every replica.
func whileAdmitted(ctx context.Context, admit func(context.Context) (authz.Caller, error)) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		unverified := time.AfterFunc(maxUnverified, func() { cancel(lostAccess{errUnverified}) })
		defer unverified.Stop()
		_ = wait.PollUntilContextCancel(ctx, accessPeriod, false, func(ctx context.Context) (bool, error) {
			if _, err := admit(ctx); err == nil {
				unverified.Reset(maxUnverified)
			} else if fault.KindOf(err) != "" {
				cancel(lostAccess{err})
			}
			return false, nil
		})
	}()
	return ctx, func() { cancel(nil) }
}
