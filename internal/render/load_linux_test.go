package render

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/memory"
)

func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return reached(), nil }) != nil {
		t.Fatal(what)
	}
}

func TestAWorkerThatIsKilledIsNoVerdict(t *testing.T) {
	for name, kill := range map[string]func(*Session){
		"by the kernel": func(s *Session) { must(t, syscall.Kill(s.process.Pid(), syscall.SIGKILL)) },
		"by the budget": func(s *Session) { s.process.Evict() },
	} {
		session := files{"templates/a.yaml": `{{ lookup "v1" "Secret" "team" "a" }}`}.open(t, Options{})
		result, err := session.Render(t.Context(), Request{Warn: true, Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
			kill(session)
			return nil, nil
		}})
		if !errors.Is(err, fault.Busy) {
			t.Errorf("%s: %+v, %v", name, result, err)
		}
		if _, err := session.Chart(t.Context()); err != nil {
			t.Errorf("%s: what was loaded is forgotten: %v", name, err)
		}
		if _, err := session.Render(t.Context(), Request{}); !errors.Is(err, fault.Busy) {
			t.Errorf("%s: a caller that passes over the error goes on: %v", name, err)
		}
	}
}

func TestARenderOnABusyMachineGetsMoreTime(t *testing.T) {
	for _, test := range []struct {
		elapsed int
		cpu     time.Duration
		want    bool
	}{
		{ticks, MaxTime, false}, {ticks, MaxTime / 2, true}, {ticks, MaxTime / 10, false}, {maxSlowdown * ticks, minCPUTime - time.Second, false},
	} {
		if got := mayCatchUp(test.elapsed, test.cpu); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestAnIdleWorkerGivesItsMemoryBack(t *testing.T) {
	t.Parallel()
	session := files{"templates/a.yaml": `{{ $a := repeat 200000000 "x" }}{{ $_ := lookup "v1" "Secret" "team" "a" }}# {{ len $a }}`}.open(t, Options{})
	var during int64
	mustRender(t, session, Request{Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
		during = session.process.Usage().Private
		return nil, nil
	}})
	if during < 190<<20 {
		t.Fatalf("the render held only %d MiB", during>>20)
	}
	eventually(t, "the worker keeps the string", func() bool { return session.process.Usage().Private < 100<<20 })
	if _, alive := session.process.CPU(); !alive {
		t.Error("the worker has ended")
	}
}

func TestTheBudgetEndsIdleSessions(t *testing.T) {
	t.Parallel()
	budget := memory.New(memory.Min)
	go budget.Run(t.Context())
	pool := NewSessions(32, budget)
	defer pool.Close()
	for _, tenant := range []string{"red", "green", "blue"} {
		session := pool.Acquire(tenant, archive(t, busy))
		mustRender(t, session, Request{})
		session.Close()
	}
	eventually(t, "a quarter of the budget holds one worker at most", func() bool { return pool.idle.Len() <= 1 })
}

func TestNotesCountAsOutput(t *testing.T) {
	result := mustRender(t, files{"templates/NOTES.txt": `{{ repeat 40000000 "x" }}`}.open(t, Options{}), Request{})
	if got := summary(result.Findings); len(got) != 1 || got[0] != "template/limit templates/NOTES.txt" {
		t.Errorf("got %v", got)
	}
}
