package worker

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

// Cause is why a worker ended early.
type Cause string

// The causes of a Death.
const (
	Canceled      Cause = "canceled"
	OutOfTime     Cause = "time"
	OutOfMemory   Cause = "memory"
	StackOverflow Cause = "stack"
	TooMuchOutput Cause = "output"
	// Failed means that the worker's function returned an error.
	Failed Cause = "failed"
	// Crashed means a panic, or a signal from someone else.
	Crashed Cause = "crashed"
)

const (
	exitFailed   = 70
	exitMemory   = 71
	exitOrphaned = 72

	failurePrefix = "worker failed: "
	maxDetail     = 2000
)

// Death is the account of a worker that ended early. It holds no stack trace.
type Death struct {
	Cause  Cause
	Detail string
	err    error
}

func (d *Death) Error() string { return d.Detail }

// Unwrap is the context's error, where the context ended the worker.
func (d *Death) Unwrap() error { return d.err }

// diagnose reads the cause from how the process exited and from what the runtime last said.
func diagnose(status int, exit error, said string, limits Limits) *Death {
	switch {
	case status == exitFailed:
		return &Death{Cause: Failed, Detail: strings.TrimPrefix(said, failurePrefix)}
	case strings.Contains(said, "stack overflow"):
		return &Death{Cause: StackOverflow, Detail: fmt.Sprintf("the worker's calls nested deeper than %d MiB of stack", limits.Stack>>20)}
	case status == exitMemory, strings.Contains(said, "out of memory"), strings.Contains(said, "cannot allocate memory"):
		return &Death{Cause: OutOfMemory, Detail: fmt.Sprintf("the worker needed more than %d MiB of memory", limits.Memory>>20)}
	case said != "":
		return &Death{Cause: Crashed, Detail: "the worker crashed: " + said}
	}
	return &Death{Cause: Crashed, Detail: "the worker ended unexpectedly: " + exit.Error()}
}

// lastWords keeps, of all that a worker writes to standard error, only the line that says why it ends.
type lastWords struct {
	mu      sync.Mutex
	partial []byte
	reason  string
}

func (w *lastWords) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for line := range bytes.Lines(data) {
		w.partial = append(w.partial, line[:min(len(line), maxDetail-len(w.partial))]...)
		if line[len(line)-1] == '\n' {
			w.consider(strings.ToValidUTF8(strings.TrimSpace(string(w.partial)), ""))
			w.partial = w.partial[:0]
		}
	}
	return len(data), nil
}

func (w *lastWords) consider(line string) {
	for _, prefix := range []string{failurePrefix, "panic: ", "fatal error: "} {
		if strings.HasPrefix(line, prefix) {
			w.reason = line
		}
	}
}

func (w *lastWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reason
}
