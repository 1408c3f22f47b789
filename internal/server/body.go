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
	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/values"
)

const (
	// bodyTime is how long a body may take to arrive: enough for a chart on a slow line.
	bodyTime = time.Minute
	// smallBody is what is read before a request has its share of the memory, and all that a stranger may send.
	smallBody = 16 << 10
	// maxBodyNodes leaves it to the check to explain values that are only somewhat past their own limit.
	maxBodyNodes = 2 * values.MaxNodes

	requestCost  = 256 << 10
	smallRequest = 2 << 20
	// pullCost is that of a request that may pull a chart, or read one from a release's record.
	pullCost = 24 << 20
)

// costOf is the memory that a request with a body of this size may come to. Its bytes are copied several
// times on their way, and as many as values may have can turn into trees of small nodes.
func (r route) costOf(size int64) int64 {
	cost := requestCost + 8*size + 64*min(size, values.MaxBytes)
	if r.Pulls || r.MaxBody > defaultMaxBody {
		cost += pullCost
	}
	return cost
}

// receive takes a request's share of the memory, and only then reads its body. It leaves that in r, undecoded.
func (s *Server) receive(ctx context.Context, w http.ResponseWriter, r *http.Request, route route) (_ context.Context, release func(), err error) {
	in := upload{source: r.Body, control: http.NewResponseController(w), limit: route.maxBody(), declared: r.ContentLength}
	size, err := in.begin()
	// Strangers have no name to be fair to, and can send only little.
	if release = func() {}; err == nil && route.Rule != authz.Anyone {
		kind, cost := memory.SmallRequests, route.costOf(size)
		if cost > smallRequest {
			kind = memory.LargeRequests
		}
		work, done, refusal := s.Memory.Take(ctx, kind, authz.CallerOf(ctx).Name, cost)
		if err = refusal; err == nil {
			ctx, release = work, done
		}
	}
	if err == nil {
		err = in.finish()
	}
	if err != nil {
		release()
		in.discard()
		return ctx, func() {}, err
	}
	r.Body = io.NopCloser(&in.read)
	return ctx, release, nil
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
	switch err := u.readUpTo(u.limit); {
	case err != nil:
		return err
	case !u.ended:
		return u.tooLarge()
	case countNodes(u.read.Bytes()) > maxBodyNodes:
		return fault.TooLarge.Errorf("the request's body is too large: it holds more than %d keys and values", maxBodyNodes)
	}
	return nil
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
		return problem(http.StatusRequestTimeout, fmt.Sprintf("the request's body did not arrive within %s", bodyTime))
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

// countNodes counts the keys and values of JSON text, by the marks that come before them. A decoder would allocate for each.
func countNodes(text []byte) (nodes int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ',' || c == ':' || c == '[' || c == '{'):
			nodes++
		}
	}
	return nodes
}
