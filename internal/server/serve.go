package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// shutdownTime is how long running requests get when the server stops. Followed logs never end by themselves.
const shutdownTime = 10 * time.Second

// Serve answers requests and does the background work until ctx ends, and then stops both gracefully.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// Bodies that wait unread for memory must not fill their connection's window, and stall the one that is being read.
		HTTP2:    &http.HTTP2Config{MaxConcurrentStreams: 48, MaxReceiveBufferPerStream: 80 << 10, MaxReceiveBufferPerConnection: 48 * 80 << 10},
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		return shutDown(web)
	})
	group.Go(func() error { return s.Instances.run(ctx) })
	group.Go(func() error {
		s.endLapsedAccess(ctx)
		return nil
	})
	group.Go(func() error {
		s.tidyCancelKeys(ctx)
		return nil
	})
	group.Go(func() error {
		s.Memory.Run(ctx)
		return nil
	})
	for _, chore := range s.chores() {
		group.Go(func() error {
			s.repeat(ctx, chore)
			return nil
		})
	}
	return group.Wait()
}

func shutDown(web *http.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTime)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		return web.Close()
	}
	return nil
}
