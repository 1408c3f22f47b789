package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/worker"
)

const mib = 1 << 20

func TestTheBudgetFollowsTheContainer(t *testing.T) {
	none := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	for name, test := range map[string]struct {
		asked              int64
		container, machine memlimit.Provider
		want               int64
	}{
		"a container":                {0, memlimit.Limit(2 << 30), memlimit.Limit(64 << 30), 2 << 30},
		"less than the container":    {1 << 30, memlimit.Limit(2 << 30), memlimit.Limit(64 << 30), 1 << 30},
		"more than the container":    {8 << 30, memlimit.Limit(2 << 30), memlimit.Limit(64 << 30), 2 << 30},
		"a limit beyond the machine": {0, memlimit.Limit(1 << 50), memlimit.Limit(16 << 30), 8 << 30},
		"no container":               {0, none, memlimit.Limit(16 << 30), 8 << 30},
		"nothing known":              {0, none, none, unknownMachine},
	} {
		if got := sizeOf(test.asked, test.container, test.machine); got != test.want {
			t.Errorf("%s: got %d MiB, want %d", name, got/mib, test.want/mib)
		}
	}
}

// withSpare has a server of 100 MiB, and so many MiB to spare below its ceiling.
func withSpare(spare int64) *Budget {
	return newBudget(func() int64 { return (spare + 101) * mib * 100 / 85 }, func() int64 { return 100 * mib })
}

// crowd is work that holds its shares until end is called.
type crowd struct {
	mu       sync.Mutex
	admitted []string
	releases []func()
	refused  int
}

func (c *crowd) ask(t *testing.T, b *Budget, kind Kind, holder string, cost int64, count int) {
	for range count {
		go func() {
			_, release, err := b.Take(t.Context(), kind, holder, cost*mib)
			c.mu.Lock()
			defer c.mu.Unlock()
			if err == nil {
				c.admitted, c.releases = append(c.admitted, holder), append(c.releases, release)
			} else if errors.Is(err, fault.Busy) {
				c.refused++
			}
		}()
		synctest.Wait()
	}
	time.Sleep(time.Millisecond)
}

func (c *crowd) end(i int) {
	c.releases[i]()
	synctest.Wait()
	time.Sleep(time.Millisecond)
}

func (c *crowd) want(t *testing.T, admitted string, refused int) {
	t.Helper()
	if synctest.Wait(); fmt.Sprint(c.admitted) != admitted || c.refused != refused {
		t.Errorf("admitted %v and refused %d, want %s and %d", c.admitted, c.refused, admitted, refused)
	}
}

func TestOneHolderLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := withSpare(1600), &crowd{}
		c.ask(t, b, LargeRequests, "greedy", 50, 30)
		c.ask(t, b, LargeRequests, "other", 50, 1)
		c.want(t, "[greedy greedy greedy greedy other]", 0)
	})
}

func TestTheLargestWorkRunsOneAtATimeAndHoldersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := withSpare(1600), &crowd{}
		c.ask(t, b, LargeRequests, "a", 500, 3)
		c.ask(t, b, LargeRequests, "b", 500, 2)
		c.ask(t, b, LargeRequests, "small", 25, 1)
		c.want(t, "[a small]", 0)
		for _, i := range []int{0, 2, 3, 4} {
			c.end(i)
		}
		c.want(t, "[a small a b a b]", 0)
	})
}

func TestOnlyALineThatStandsStillIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := withSpare(1600), &crowd{}
		c.ask(t, b, LargeRequests, "a", 500, 5)
		for i := range 2 {
			time.Sleep(b.patience - time.Second)
			c.end(i)
		}
		c.want(t, "[a a a]", 0)
		time.Sleep(b.patience)
		c.want(t, "[a a a]", 2)
		c.end(2)
		if len(b.lines) > 0 || b.taken != [kinds]int64{} || b.promised != 0 || b.Stats().Refusals != 2 {
			t.Errorf("left: %v, %v, %+v", b.lines, b.taken, b.Stats())
		}
	})
}

func TestWorkThatCannotFitIsRefusedAndWorkThatCanWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := withSpare(1000), &crowd{}
		if _, _, err := b.Take(t.Context(), Values, "a", 700*mib); !errors.Is(err, fault.TooLarge) {
			t.Errorf("more than half of the budget: %v", err)
		}
		c.ask(t, b, LargeRequests, "first", 400, 1)
		c.ask(t, b, Values, "second", 600, 1)
		c.want(t, "[first]", 0)
		c.end(0)
		c.want(t, "[first second]", 0)
	})
}

func TestOneHoldersSmallRequestsAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := withSpare(8000), &crowd{}
		if c.ask(t, b, SmallRequests, "a", 1, 100); len(c.admitted) != maxSmall {
			t.Errorf("%d run at once", len(c.admitted))
		}
	})
}

func TestNoKindShutsAnotherOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := withSpare(400)
		for _, kind := range []Kind{Operations, Freeing, LargeRequests, Checks, SmallRequests} {
			c := &crowd{}
			for holder := range 50 {
				c.ask(t, b, kind, fmt.Sprint(holder), 32, 1)
			}
			if len(c.admitted) == 0 || b.taken[kind] > b.room(kind) {
				t.Errorf("kind %d: %d admitted, with %d MiB of %d", kind, len(c.admitted), b.taken[kind]/mib, b.room(kind)/mib)
			}
		}
	})
}

type fakeWorker struct {
	usage worker.Usage
	ended atomic.Bool
}

func holding(size int64) *fakeWorker {
	return &fakeWorker{usage: worker.Usage{Resident: size * mib, Private: size * mib}}
}

func (w *fakeWorker) Usage() worker.Usage { return w.usage }

func (w *fakeWorker) Evict() { w.ended.Store(true) }

func wantEnded(t *testing.T, workers []*fakeWorker, want ...int) {
	t.Helper()
	synctest.Wait()
	var ended []int
	for i, w := range workers {
		if w.ended.Load() {
			ended = append(ended, i)
		}
	}
	if !slices.Equal(ended, want) {
		t.Errorf("workers %v were ended, want %v", ended, want)
	}
}

func TestIdleWorkersGoFirstAndThenTheLargest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, workers := withSpare(1000), []*fakeWorker{holding(100), holding(30), holding(400), holding(500), holding(40)}
		b.Keep(workers[0], 0, workers[0].Evict)
		var works []context.Context
		for i, kind := range []Kind{Operations, Operations, Checks, Checks} {
			ctx, release, err := b.Take(t.Context(), kind, fmt.Sprint(i), 64*mib)
			if err != nil {
				t.Fatal(err)
			}
			defer release()
			Charge(ctx, workers[i+1])
			works = append(works, ctx)
		}
		b.enforce(time.Now())
		wantEnded(t, workers, 0)
		b.Forget(workers[0])

		workers[2].usage.Private = 450 * mib
		b.enforce(time.Now())
		wantEnded(t, workers, 0, 3)
		if !errors.Is(context.Cause(works[2]), fault.Busy) || works[3].Err() != nil {
			t.Errorf("the evicted check ends with %v, and the other with %v", context.Cause(works[2]), works[3].Err())
		}

		// When the server itself is too large, work that keeps within its share goes on.
		b.own = func() int64 { return 5000 * mib }
		b.enforce(time.Now())
		wantEnded(t, workers, 0, 2, 3)
		if works[1].Err() != nil {
			t.Error("an operation must outlive its worker")
		}
	})
}

func TestOnlyTheLatestIdleWorkersStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, workers := withSpare(8000), []*fakeWorker{holding(100), holding(100), holding(100), holding(100), holding(100)}
		for _, w := range workers {
			b.Keep(w, 20*mib, w.Evict)
			time.Sleep(time.Millisecond)
		}
		b.enforce(time.Now())
		wantEnded(t, workers)
		b.enforce(time.Now().Add(idleGrace))
		wantEnded(t, workers, 0, 1)
	})
}
