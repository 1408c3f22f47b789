package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

var (
	seeds  = flag.Uint64("seeds", 1, "how many seeds the line is played with, from -seed on")
	rounds = flag.Int("rounds", 12, "rounds of requests for each seed of the line; every fourth kills a server")
)

const (
	gpu   = "nvidia.com/gpu"
	cards = 6
)

// quotas add up to far more than the cards.
var quotas = []int{4, 4, 3}

// contest is three workspaces that compete for the cards of nodes of their own. One goroutine plays it.
type contest struct {
	t        *testing.T
	random   *rand.Rand
	replicas replicas
	// nodes is 1 if a request is one pod with all its cards. With more, it is a pod for each card, so that sums tell what fits.
	nodes   int
	pool    string
	teams   []*team
	apps    []*app
	history []*request
	witness *witness
	webhook *webhook
	kills   int
}

type team struct {
	servertest.Workspace
	quota int
}

func TestNobodyInLineStarvesOrStartsTwice(t *testing.T) {
	cluster := sandboxtest.Private(t, sandbox.Options{NoNodes: true})
	for i := range *seeds {
		seed := *seed + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Run("postgres", func(t *testing.T) {
				t.Parallel()
				newContest(t, cluster, startReplicas(t, dbtest.PostgresURL(t), 2), rand.NewPCG(seed, 0), 1+int(seed%2)).play()
			})
			t.Run("sqlite", func(t *testing.T) {
				t.Parallel()
				newContest(t, cluster, startReplicas(t, dbtest.SQLiteFile(t), 1), rand.NewPCG(seed, 1), 2-int(seed%2)).play()
			})
		})
	}
}

func newContest(t *testing.T, cluster *sandboxtest.PrivateCluster, servers replicas, source rand.Source, nodes int) *contest {
	c := &contest{t: t, random: rand.New(source), replicas: servers, nodes: nodes, pool: sandboxtest.Name("pool")}
	for i := range nodes {
		node := sandbox.NewNode(fmt.Sprint(c.pool, "-", i), map[string]string{"cpu": "32", "memory": "64Gi", gpu: fmt.Sprint(cards / nodes)})
		node.Labels["pool"] = c.pool
		cluster.AddNode(t, node)
	}
	admin := servertest.SignIn(t, servers[0].url.Load().(string), "admin")
	platform := servertest.Connect(admin, cluster.Cluster)
	for _, quota := range quotas {
		c.teams = append(c.teams, &team{platform.Workspace(servertest.Object{"requests." + gpu: fmt.Sprint(quota)}), quota})
	}
	c.witness, c.webhook = watch(t, cluster.Cluster, c.teams), listen(t, admin)
	return c
}

func (c *contest) play() {
	defer c.report()
	c.open()
	for round := range *rounds {
		c.round(round%4 == 1)
		if c.random.IntN(2) == 0 {
			c.settle()
		}
	}
	c.drain()
	c.verify()
}

// open leaves one card free and a request for three in line, so that every seed has one that could be passed.
func (c *contest) open() {
	c.together(nil, c.install(c.teams[0], 3, false), c.install(c.teams[1], 2, false))
	c.settle()
	c.together(nil, c.install(c.teams[2], 3, true))
	c.together(nil, c.install(c.teams[0], 1, false), c.install(c.teams[1], 1, true))
}

func (c *contest) round(kill bool) {
	c.look()
	var moves []move
	for range 1 + c.random.IntN(3) {
		moves = append(moves, c.choose())
	}
	if !kill {
		c.together(nil, moves...)
		return
	}
	// Room that comes back a moment before the kill has it fall on a check or a start.
	if holders := c.where((*app).runs); len(holders) > 0 {
		moves = append(moves, c.stop(pick(c.random, holders)))
	}
	victim, delay := pick(c.random, c.replicas), time.Duration(c.random.IntN(2500))*time.Millisecond
	c.together(func() {
		time.Sleep(delay)
		victim.kill()
		victim.start()
		c.kills++
	}, moves...)
}

// together sends requests at once, and waits for their answers.
func (c *contest) together(meanwhile func(), moves ...move) {
	var group errgroup.Group
	for _, send := range moves {
		group.Go(send)
	}
	if meanwhile != nil {
		meanwhile()
	}
	c.must(group.Wait())
}

// settle waits until no operation runs, and none waits whose room has come.
func (c *contest) settle() {
	c.await(func() error {
		c.look()
		if i := slices.IndexFunc(c.history, func(r *request) bool { return r.open() && r.state != instance.Waiting }); i >= 0 {
			return fmt.Errorf("%s has not ended", c.history[i])
		}
		if r := c.starving(); r != nil {
			return fmt.Errorf("%s starves: it has its room, and says %q", r, r.progress)
		}
		return nil
	})
}

// drain takes no more arrivals, and gives cards back until all have left the line.
func (c *contest) drain() {
	for c.settle(); len(c.waiting()) > 0; c.settle() {
		var moves []move
		for _, holder := range c.where((*app).runs) {
			moves = append(moves, c.stop(holder))
		}
		if len(moves) == 0 {
			moves = append(moves, c.breakDeadlock())
		}
		c.together(nil, moves...)
	}
}

// breakDeadlock is for when all the cards in use are those of instances that have failed, or whose upgrades wait.
func (c *contest) breakDeadlock() move {
	if failed := c.where((*app).failed); len(failed) > 0 {
		return c.uninstall(failed[0])
	}
	for _, r := range slices.Backward(c.waiting()) {
		if r.kind == instance.Upgrade {
			return c.cancel(r)
		}
	}
	// The test's own watch is behind.
	return func() error { return nil }
}

func (c *contest) await(reached func() error) {
	err := reached()
	for start := time.Now(); err != nil && time.Since(start) < stuck; err = reached() {
		time.Sleep(200 * time.Millisecond)
	}
	c.must(err)
}

func (c *contest) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *contest) report() {
	outcomes := map[string]int{}
	for _, r := range c.history {
		if outcomes[string(r.kind)+" "+r.outcome()]++; c.t.Failed() {
			c.t.Log(r.story())
		}
	}
	c.t.Logf("%d requests and %d kills: %v", len(c.history), c.kills, outcomes)
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }
