package worker

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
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
	// Evicted means that the parent needed the memory, although the worker was within its own limit.
	Evicted Cause = "evicted"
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
	// CPU is the processor time that it had used.
	CPU time.Duration
	// Signaled is true of a crash by a signal, which is how the kernel ends a process when memory runs out.
	Signaled bool
	err      error
}

func (d *Death) Error() string { return d.Detail }

// Unwrap is the context's error, where the context ended the worker.
func (d *Death) Unwrap() error { return d.err }

// diagnose reads the cause from how the process exited and from what the runtime last said.
func diagnose(state *os.ProcessState, reason string, limits Limits) *Death {
	switch status := state.ExitCode(); {
	case status == exitFailed:
		return &Death{Cause: Failed, Detail: strings.TrimPrefix(reason, failurePrefix)}
	case strings.Contains(reason, "stack overflow"):
		return &Death{Cause: StackOverflow, Detail: fmt.Sprintf("the worker's calls nested deeper than %d MiB of stack", limits.Stack>>20)}
	case status == exitMemory, strings.Contains(reason, "out of memory"), strings.Contains(reason, "cannot allocate memory"):
		return &Death{Cause: OutOfMemory, Detail: fmt.Sprintf("the worker needed more than %d MiB of memory", limits.Memory>>20)}
	case reason != "":
		return &Death{Cause: Crashed, Detail: "the worker crashed: " + reason}
	}
	return &Death{Cause: Crashed, Detail: "the worker ended unexpectedly: " + state.String(), Signaled: !state.Exited()}
}

// exitReason reads a worker's standard error to its end, and keeps only the line that says why it ends.
func exitReason(stderr io.Reader) (reason string) {
	in := bufio.NewReaderSize(stderr, maxDetail)
	for {
		line, _, err := in.ReadLine()
		if err != nil {
			return reason
		}
		for _, prefix := range []string{failurePrefix, "panic: ", "fatal error: "} {
			if bytes.HasPrefix(line, []byte(prefix)) {
				reason = strings.ToValidUTF8(string(line), "")
			}
		}
	}
}
