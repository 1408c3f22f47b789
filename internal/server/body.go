package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	// bodyTime is how long a body may take to arrive: enough for a chart on a slow line.
	bodyTime = time.Minute
	// smallBody is what is read before a request has its share of the memory, and all that a stranger may send.
	smallBody = 16 << 10
)

// receive takes a request's shares of the memory, each before the step that needs it. It leaves the body in r, read but not decoded.
func (s *Server) receive(ctx context.Context, w http.ResponseWriter, r *http.Request, route route) (_ context.Context, release func(), _ error) {
	in := upload{source: r.Body, control: http.NewResponseController(w), limit: route.maxBody(), declared: r.ContentLength}
	taken := &shares{budget: s.Memory, holder: authz.CallerOf(ctx).Name}
	// Strangers have no name to be fair to, and can send only little.
	known := route.Rule != authz.Anyone
	size, err := in.begin()
	if err == nil && known {
		ctx, err = taken.takeForBytes(ctx, route, size)
	}
	if err == nil {
		err = in.finish()
	}
	if err == nil && known {
		ctx, err = taken.takeForNodes(ctx, in.read.Bytes())
	}
	if err != nil {
		in.discard()
	}
	r.Body = io.NopCloser(&in.read)
	return ctx, taken.release, err
}

// upload is a request's body on its way in.
type upload struct {
	source  io.Reader
	control *http.ResponseController
	// declared is the Content-Length, or -1.
	limit, declared int64
	read            bytes.Buffer
	ended           bool
}

// begin returns the most that the body can turn out to be.
func (u *upload) begin() (int64, error) {
	if u.ended = u.declared == 0; u.declared > u.limit {
		return 0, u.tooLarge()
	}
	if err := u.readUpTo(smallBody); err != nil || u.ended {
		return int64(u.read.Len()), err
	}
	if u.declared < 0 {
		return u.limit, nil
	}
	return u.declared, nil
}

func (u *upload) finish() error {
	if !u.ended && u.declared > 0 {
		u.read.Grow(int(u.declared))
	}
	if err := u.readUpTo(u.limit); err != nil || u.ended {
		return err
	}
	return u.tooLarge()
}

// readUpTo reads one byte more, to learn whether the body ends there.
func (u *upload) readUpTo(size int64) error {
	if u.ended {
		return nil
	}
	defer u.within(bodyTime)()
	_, err := io.CopyN(&u.read, u.source, size+1-int64(u.read.Len()))
	switch u.ended = err != nil; {
	case err == nil, errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return problem(http.StatusRequestTimeout, fmt.Sprintf("the request's body did not arrive within %s", wording.Duration(bodyTime)))
	}
	return problem(http.StatusBadRequest, "the request's body was cut short")
}

// discard lets a client that reads no answer until it has sent everything see the refusal, and not a broken connection.
func (u *upload) discard() {
	if !u.ended {
		defer u.within(10 * time.Second)()
		_, _ = io.CopyN(io.Discard, u.source, 2*u.limit) // The refusal stands, however this ends.
	}
}

// within keeps a deadline that has passed, so that nothing waits for the rest of the body afterwards.
func (u *upload) within(limit time.Duration) (lift func()) {
	deadline := time.Now().Add(limit)
	_ = u.control.SetReadDeadline(deadline) // Only a test's recorder has no deadlines.
	return func() {
		if time.Now().Before(deadline) {
			_ = u.control.SetReadDeadline(time.Time{})
		}
	}
}

func (u *upload) tooLarge() error {
	return fault.TooLarge.Errorf("the request's body is too large: the limit is %d KiB", u.limit>>10)
}
