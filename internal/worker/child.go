package worker

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"
)

const (
	nameVariable   = "BERTH_WORKER"
	limitsVariable = "BERTH_WORKER_LIMITS"
)

// Serve returns at once, unless this process was started as the worker of that name: then it
// calls work and exits. Call it first in main, and in the TestMain of tests that start workers.
func Serve(name string, work func(*Conn) error) {
	if os.Getenv(nameVariable) != name {
		return
	}
	if err := serve(work); err != nil {
		fmt.Fprintf(os.Stderr, "\n%s%s\n", failurePrefix, strings.ReplaceAll(err.Error(), "\n", " "))
		os.Exit(exitFailed)
	}
	// Unlike os.Exit(0), this is allowed in a test binary.
	syscall.Exit(0)
}

func serve(work func(*Conn) error) error {
	var limits Limits
	if _, err := fmt.Sscan(os.Getenv(limitsVariable), &limits.Memory, &limits.Stack); err != nil {
		return fmt.Errorf("reading %s: %w", limitsVariable, err)
	}
	// Ctrl-C reaches the whole process group, but the parent decides when its workers stop.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	debug.SetMaxStack(limits.Stack)
	debug.SetMemoryLimit(limits.Memory * 3 / 4)
	if err := capMemory(limits.Memory); err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	go watchMemory(limits.Memory)

	inbox := make(chan []byte, 1024)
	go listen(inbox)
	conn := &Conn{
		out:     os.Stdout,
		next:    func() ([]byte, error) { return <-inbox, nil },
		explain: func(err error) error { return err },
	}
	os.Stdout = os.Stderr // A library's stray print must not pass for a message.
	return work(conn)
}

// listen reads ahead of the work, so that the worker ends with its parent however busy it is:
// every system closes a dead process's pipes.
func listen(inbox chan<- []byte) {
	in := bufio.NewReader(os.Stdin)
	for {
		data, err := readFrame(in, math.MaxUint32)
		if err != nil {
			os.Exit(exitOrphaned)
		}
		inbox <- data
	}
}

// watchMemory makes the runtime's soft limit a hard one.
func watchMemory(limit int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for range time.Tick(25 * time.Millisecond) {
		metrics.Read(samples)
		if samples[0].Value.Uint64()+samples[1].Value.Uint64() > uint64(limit) {
			os.Exit(exitMemory)
		}
	}
}
