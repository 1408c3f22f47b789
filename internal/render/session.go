package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/worker"
)

const workerName = "render"

// Options are fixed for a session's life.
type Options struct {
	// SchemaReferences lets a schema refer to files and URLs, as the Helm program does. Never set it for someone else's chart.
	SchemaReferences bool
	// Env is the worker's whole environment, such as the proxy for those URLs.
	Env []string
	// Time bounds the loading and each render; zero means MaxTime. Waiting for Lookup does not count.
	Time time.Duration
}

// Session renders one chart many times in one worker, and replaces the worker if a render kills it.
// Random strings, keys and the clock repeat from render to render, so that two can be compared.
// Calls may come from any goroutine, and take turns.
type Session struct {
	source  Source
	options Options
	// release is set while the session is on loan from Sessions.
	release func()

	mu      sync.Mutex
	process *worker.Process
	// opened reports the sending of the opening, and is nil once the worker has answered it.
	opened   chan error
	chart    *Chart
	defaults []*values.Layer
	refusal  *Refusal
	fresh    bool
	// busy is how load has kept the session from an answer. It fails every later call, since some callers go on after an error.
	busy error
}

// Open starts a worker on the chart and returns at once, so that the loading overlaps the caller's other work.
func Open(source Source, options Options) *Session { return open(source, options, nil) }

func open(source Source, options Options, spare *worker.Process) *Session {
	options.Time = cmp.Or(options.Time, MaxTime)
	s := &Session{source: source, options: options}
	_ = s.start(spare) // The first call that needs the worker tries again, and reports it.
	return s
}

func startWorker(env []string) (*worker.Process, error) {
	return worker.Start(context.Background(), workerName, worker.Limits{Message: 4 * MaxOutput}, env...)
}

func (s *Session) start(process *worker.Process) (err error) {
	if process == nil {
		if process, err = startWorker(s.options.Env); err != nil {
			return err
		}
	}
	opened := make(chan error, 1)
	s.process, s.opened = process, opened
	go func() { opened <- send(&process.Conn, opening{s.source, s.options}) }()
	return nil
}

// Close ends the worker, or gives the session back to the Sessions that lent it.
func (s *Session) Close() {
	s.mu.Lock()
	release := s.release
	s.release = nil
	if release == nil {
		s.stop()
	}
	s.mu.Unlock()
	if release != nil {
		release()
	}
}

// memorySize is roughly what the session keeps in this process: the archive, and each chart's defaults as text and as a tree.
func (s *Session) memorySize() int64 {
	size := len(s.source.Archive)
	for _, layer := range s.defaults {
		size += 16 * len(layer.Text)
	}
	return int64(size)
}

func (s *Session) stop() {
	if s.process != nil {
		s.process.Close()
		s.process = nil
	}
}

// Chart describes the chart. If it cannot be loaded, the error is a *Refusal.
func (s *Session) Chart(ctx context.Context) (*Chart, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chart == nil {
		if err := s.withWorker(ctx, func() error { return nil }); err != nil {
			return nil, err
		}
	}
	return s.chart, nil
}

// Named lists the values that the templates name on any branch, whether or not the chart declares them.
func (s *Session) Named(ctx context.Context) (paths []values.Path, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.withWorker(ctx, func() error {
		answered, err := s.call(Request{}).exchange(ctx, job{Name: true})
		if err == nil {
			paths, err = parsePaths(answered.Named...)
		}
		return err
	})
	return paths, err
}

// withWorker tries once more if the worker crashed: something else may have killed it while it was idle.
func (s *Session) withWorker(ctx context.Context, use func() error) (err error) {
	if s.busy != nil {
		return s.busy
	}
	for range 2 {
		if err = ctx.Err(); err == nil {
			err = s.load(ctx)
		}
		if err == nil {
			err = use()
		}
		if death, ok := errors.AsType[*worker.Death](err); !ok || death.Cause != worker.Crashed {
			break
		}
	}
	if death, ok := errors.AsType[*worker.Death](err); ok && (death.Signaled || death.Cause == worker.Evicted) {
		err = fault.Busy.Errorf("this machine is short of memory to render the chart, so try again: %w", err)
	}
	if errors.Is(err, fault.Busy) {
		s.busy = err
	}
	return err
}

// load returns once a worker holds the chart.
func (s *Session) load(ctx context.Context) error {
	switch {
	case s.refusal != nil:
		return s.refusal
	case s.process == nil:
		if err := s.start(nil); err != nil {
			return err
		}
	case s.opened == nil:
		return nil
	}
	if _, err := os.Stat(s.source.Path); s.source.Path != "" && err != nil {
		return fmt.Errorf("reading the chart: %w", err)
	}
	call := s.call(Request{})
	answered, err := call.await(ctx)
	if finding, ok := call.explain(err); ok {
		s.refusal = &Refusal{finding}
		return s.refusal
	} else if err != nil {
		return err
	}
	if err := <-s.opened; err != nil {
		return err
	}
	s.opened = nil
	return s.accept(answered.Loaded)
}

func (s *Session) accept(l *loaded) error {
	if l.Refusal != nil {
		s.refusal = &Refusal{*l.Refusal}
		return s.refusal
	}
	s.chart, s.defaults = l.Chart, nil
	for _, sub := range append(slices.Clip(l.Chart.Subcharts), Subchart{ValuesYAML: l.Chart.ValuesYAML, Defaults: l.Chart.Defaults}) {
		name := path.Join(l.Chart.Metadata.Name, folder(sub.Mount), "values.yaml")
		s.defaults = append(s.defaults, values.Defaults(name, pathOf(sub.Mount), sub.Defaults, sub.ValuesYAML))
	}
	return nil
}

// Render renders the chart. Ending ctx kills the worker.
func (s *Session) Render(ctx context.Context, request Request) (result *Result, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.withWorker(ctx, func() (err error) {
		result, err = s.call(request).render(ctx)
		return err
	})
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return &Result{Findings: []report.Finding{refusal.Finding}, Values: request.Values.Resolve(request.Values.ForHelm(), nil)}, nil
	}
	return result, err
}
