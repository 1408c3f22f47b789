package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

var (
	kills = flag.Int("kills", 4, "servers and workers to kill")
	lease = flag.Duration("lease", 6*time.Second, "the replicas' lease; raise it on a busy machine")
	seed  = flag.Uint64("seed", 1, "seed for the operations and the blows; timing still varies")
)

const (
	users = 3
	// maxBlows fall during one step, which must then be left to end, however slow the machine is.
	maxBlows = 8
)

type arena struct {
	t       *testing.T
	random  *rand.Rand
	cluster *sandboxtest.PrivateCluster
	// database is nil on SQLite.
	database  *dbtest.Postgres
	location  string
	replicas  replicas
	workspace servertest.Workspace
	blows     map[string]int
	team      []*user
	// struck are the workers that have been killed, or whose server has.
	struck []int
	// apiServer is locked while it is down.
	apiServer sync.RWMutex
}

func TestOperationsSurviveChaos(t *testing.T) {
	cluster := sandboxtest.Private(t, sandbox.Options{})
	t.Run("postgres", func(t *testing.T) {
		database := dbtest.StartPostgres(t)
		a := newArena(t, cluster, database.URL, 2)
		a.database = database
		a.fight("freeze a replica", "crash the database", "crash the API server")
	})
	t.Run("sqlite", func(t *testing.T) { newArena(t, cluster, dbtest.SQLiteFile(t), 1).fight() })
}

func (a *arena) fight(outages ...string) {
	var (
		enough  atomic.Bool
		working sync.WaitGroup
	)
	for i := range users {
		u := &user{arena: a, name: fmt.Sprint("app", i), random: rand.New(rand.NewPCG(*seed, uint64(i+1)))}
		a.team = append(a.team, u)
		working.Go(func() { u.work(&enough) })
	}
	func() {
		defer working.Wait()
		defer enough.Store(true)
		a.strike(outages)
	}()
	a.wantNothingLeft()
	a.report()
}

func newArena(t *testing.T, cluster *sandboxtest.PrivateCluster, location string, count int) *arena {
	a := &arena{t: t, cluster: cluster, location: location, random: rand.New(rand.NewPCG(*seed, 0)), blows: map[string]int{}}
	a.replicas = startReplicas(t, location, count)
	admin := servertest.SignIn(t, a.replicas[0].url.Load().(string), "admin")
	a.workspace = servertest.Connect(admin, a.cluster.Cluster).Workspace(servertest.Object{"requests.cpu": "2"})
	return a
}

// strike deals each blow while a worker runs. Every 20 kills come with one of each kind of outage.
func (a *arena) strike(outages []string) {
	for done := 0; done < *kills && !a.t.Failed(); done += 20 {
		var round []string
		for i := range min(20, *kills-done) {
			round = append(round, []string{"kill a worker", "kill a server"}[i%2])
		}
		round = append(round, outages...)
		a.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		for _, blow := range round {
			if r, worker := a.victim(); r != nil {
				a.deal(blow, r, worker)
				a.blows[blow]++
			}
		}
		a.t.Logf("so far: %v", a.blows)
	}
}

// victim waits for a moment at which a worker runs. It gives nil once the test has failed.
func (a *arena) victim() (*replica, int) {
	for !a.t.Failed() {
		time.Sleep(time.Duration(a.random.IntN(2000)) * time.Millisecond)
		r := a.replicas[a.random.IntN(len(a.replicas))]
		spared := slices.ContainsFunc(a.team, func(u *user) bool { return u.blows.Load() >= maxBlows })
		if workers := r.workers(); len(workers) > 0 && !spared {
			for _, u := range a.team {
				u.blows.Add(1)
			}
			return r, workers[a.random.IntN(len(workers))]
		}
	}
	return nil, 0
}

func (a *arena) deal(blow string, r *replica, worker int) {
	switch blow {
	case "kill a worker":
		_ = syscall.Kill(worker, syscall.SIGKILL)
	case "kill a server":
		a.struck = append(a.struck, r.workers()...)
		r.kill()
		r.start()
	case "freeze a replica":
		r.signalAll(syscall.SIGSTOP)
		// Long enough for the other to take over and go on to later revisions, which a woken worker would undo.
		time.Sleep(3 * *lease)
		r.signalAll(syscall.SIGCONT)
	case "crash the database":
		a.database.Crash()
		a.database.Start()
	case "crash the API server":
		a.apiServer.Lock()
		defer a.apiServer.Unlock()
		a.cluster.RestartAPIServer(a.t)
	}
}

func (a *arena) wantNothingLeft() {
	d := dbtest.Open(a.t, a.location)
	for _, table := range []string{"instances", "operations", "holds"} {
		if rows, err := db.Column[int](d.Row(a.t.Context(), `SELECT count(*) FROM `+table)); rows > 0 || err != nil {
			a.t.Errorf("%d rows are left in %s (%v)", rows, table, err)
		}
	}
	if i := slices.IndexFunc(a.struck, isWorker); i >= 0 {
		a.t.Errorf("worker %d has outlived its server", a.struck[i])
	}
}

func (a *arena) report() {
	kinds, times := map[string]int{}, []time.Duration{}
	for _, u := range a.team {
		for _, done := range u.done {
			kinds[done.kind]++
			times = append(times, done.took)
		}
	}
	if slices.Sort(times); len(times) > 0 {
		a.t.Logf("seed %d; blows: %v; %d steps succeeded: %v; median %.1fs, longest %.1fs",
			*seed, a.blows, len(times), kinds, times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
}
