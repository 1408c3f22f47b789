package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/worker/spawn"
)

func TestMain(m *testing.M) {
	Serve("test", misbehave)
	if os.Getenv("PLAY_PARENT") != "" {
		playParent()
	}
	os.Exit(m.Run())
}

func misbehave(conn *Conn) error {
	var order string
	if err := conn.Receive(&order); err != nil {
		return err
	}
	switch order {
	case "environment":
		fmt.Println("a stray print")
		return conn.Send(os.Environ())
	case "fail":
		return errors.New("no such\nchart")
	case "panic":
		panic("broken")
	case "recurse":
		return conn.Send(recurse(0))
	case "grow":
		for hoard := []string{}; ; {
			hoard = append(hoard, strings.Repeat("x", 1<<20))
			runtime.KeepAlive(hoard)
		}
	case "leap":
		return conn.Send(len(strings.Repeat("x", 1<<32)))
	case "shout":
		return conn.Send(strings.Repeat("x", 2<<20))
	case "hold":
		return spinOnLine(conn)
	}
	time.Sleep(time.Hour)
	return nil
}

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

func start(ctx context.Context, t *testing.T, limits Limits, order string, env ...string) *Process {
	t.Helper()
	p, err := Start(ctx, "test", limits, env...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	if err := p.Send(order); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWorkerHasOnlyTheEnvironmentGiven(t *testing.T) {
	t.Setenv("BERTH_ADMIN_PASSWORD", "secret")
	p := start(t.Context(), t, Limits{}, "environment", "GIVEN=1")
	var env []string
	if err := p.Receive(&env); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(env, "GIVEN=1") || slices.Contains(env, "BERTH_ADMIN_PASSWORD=secret") {
		t.Errorf("environment = %q", env)
	}
	if err := p.Receive(&env); !errors.Is(err, io.EOF) {
		t.Errorf("after a good end, error = %v", err)
	}
}

func TestDeathsAreExplained(t *testing.T) {
	for order, want := range map[string]Death{
		"fail":    {Cause: Failed, Detail: "no such chart"},
		"panic":   {Cause: Crashed, Detail: "the worker crashed: panic: broken"},
		"recurse": {Cause: StackOverflow, Detail: "the worker's calls nested deeper than 4 MiB of stack"},
		"grow":    {Cause: OutOfMemory, Detail: "the worker needed more than 64 MiB of memory"},
		"leap":    {Cause: OutOfMemory, Detail: "the worker needed more than 64 MiB of memory"},
		"shout":   {Cause: TooMuchOutput, Detail: "the worker sent more than 1 MiB at once"},
		"sleep":   {Cause: OutOfTime, Detail: "the worker did not finish within 300 milliseconds"},
	} {
		t.Run(order, func(t *testing.T) {
			p := start(t.Context(), t, Limits{Memory: 64 << 20, Stack: 4 << 20, Message: 1 << 20}, order)
			if want.Cause == OutOfTime {
				p.Expire(300 * time.Millisecond)
			}
			err := p.Receive(new(any))
			if death, ok := errors.AsType[*Death](err); !ok || death.Cause != want.Cause || death.Detail != want.Detail {
				t.Errorf("error = %#v, want %#v", err, want)
			}
		})
	}
}

func TestCancelKills(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := start(ctx, t, Limits{}, "sleep")
	cancel()
	if err := p.Receive(new(any)); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
	if err := p.Send("more"); !errors.Is(err, context.Canceled) {
		t.Errorf("sending to the dead: error = %v", err)
	}
}

func TestAWorkerStartedAheadGetsItsTerms(t *testing.T) {
	spawn.Ahead("test")
	var env []string
	if err := start(t.Context(), t, Limits{}, "environment", "GIVEN=1").Receive(&env); err != nil || !slices.Contains(env, "GIVEN=1") {
		t.Errorf("environment = %q, %v", env, err)
	}
}

func TestUnservedNameFails(t *testing.T) {
	t.Setenv(spawn.NameVariable, "forgotten")
	if _, err := Start(t.Context(), "test", Limits{}); err == nil {
		t.Error("a worker that nobody served started another")
	}
}
