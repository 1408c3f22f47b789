package worker

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	"github.com/berth-sh/berth/internal/worker/spawn"
)

// Serve returns at once, unless this process was started as the worker of that name: then it
// calls work and exits. Call it first in main, and in the TestMain of tests that start workers.
func Serve(name string, work func(*Conn) error) {
	if os.Getenv(spawn.NameVariable) != name {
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
	// Ctrl-C reaches the whole process group, but the parent decides when its workers stop.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	inbox := make(chan []byte, 1024)
	go listen(inbox)
	conn := &Conn{
		out:     os.Stdout,
		next:    func() ([]byte, error) { return <-inbox, nil },
		explain: func(err error) error { return err },
	}
	os.Stdout = os.Stderr // A library's stray print must not pass for a message.
	var t settings
	if err := conn.Receive(&t); err != nil {
		return err
	}
	if err := t.accept(); err != nil {
		return err
	}
	return work(conn)
}

func (t settings) accept() error {
	for _, variable := range t.Env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	debug.SetMaxStack(t.Limits.Stack)
	debug.SetMemoryLimit(t.Limits.Memory * 3 / 4)
	go watchMemory(t.Limits.Memory)
	go giveBackMemory()
	return capMemory(t.Limits.Memory)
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
	for before := uint64(0); ; {
		metrics.Read(samples)
		used := samples[0].Value.Uint64() + samples[1].Value.Uint64()
		if used > uint64(limit) {
			os.Exit(exitMemory)
		}
		// A server keeps dozens of idle workers, whose waking would add up.
		if used == before {
			time.Sleep(200 * time.Millisecond)
		}
		before = used
		time.Sleep(25 * time.Millisecond)
	}
}

// giveBackMemory returns the garbage of a worker that has come to rest. Go collects
// only as it allocates, so it would keep what a large render left for minutes.
func giveBackMemory() {
	const atRest, worthIt = 4 << 20, 16 << 20
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var before, givenBack uint64
	for range time.Tick(time.Second) {
		metrics.Read(allocated)
		total := allocated[0].Value.Uint64()
		if total-before < atRest && total-givenBack > worthIt {
			runtime.GC() // The buffers in a sync.Pool outlive one collection.
			debug.FreeOSMemory()
			givenBack = total
		}
		before = total
	}
}
