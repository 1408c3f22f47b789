package room_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth-sh/berth/internal/room"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// simulation is a cluster whose scheduler picks any node that fits, and whose pods all end within some rounds.
type simulation struct {
	*rapid.T
	stage
	line []pods
	// endsAt is the round in which each release ends.
	endsAt map[string]int
	round  int
}

const longestRun = 4

func (s *simulation) free(n node) (gpus, cpus int64) {
	gpus, cpus = n.gpus, n.cpus
	for _, p := range s.running {
		if p.node == n.name {
			gpus, cpus = gpus-p.gpus, cpus-p.cpus
		}
	}
	return gpus, cpus
}

func (p pods) suits(n node) bool {
	return cmp.Or(p.pool, n.pool) == n.pool && p.gpus <= n.gpus && p.cpus <= n.cpus
}

func (s *simulation) nodesFor(p pods) []node {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(n node) bool {
		gpus, cpus := s.free(n)
		return !p.suits(n) || p.gpus > gpus || p.cpus > cpus
	})
}

func (s *simulation) quotaLeft(team string) int64 {
	left := s.quotas[team]
	for _, p := range s.running {
		if p.team == team {
			left -= p.gpus
		}
	}
	return left
}

func (s *simulation) fits(p pods) bool {
	return len(s.nodesFor(p)) > 0 && p.gpus <= s.quotaLeft(p.team)
}

// start places a pod, and holds that against the requests that came before it.
func (s *simulation) start(p pods, earlier []pods) {
	if !s.fits(p) {
		s.Fatalf("%+v is tried, and does not fit", p)
	}
	n := rapid.SampledFrom(s.nodesFor(p)).Draw(s.T, "node")
	gpus, _ := s.free(n)
	for i, e := range earlier {
		if left := s.quotaLeft(p.team); e.team == p.team && p.gpus > 0 && e.gpus > left-p.gpus {
			s.Fatalf("%+v takes the quota that %+v waits for", p, e)
		}
		if s.hasQuota(e, earlier[:i]) && len(s.nodesFor(e)) == 0 && e.suits(n) && p.gpus > 0 && e.gpus > gpus {
			s.Fatalf("%+v takes a GPU of node %s, which %+v waits for", p, n.name, e)
		}
	}
	p.node = n.name
	s.running, s.endsAt[p.name] = append(s.running, p), s.round+rapid.IntRange(1, longestRun).Draw(s.T, "rounds")
}

// hasQuota is true if the quota holds a request with all of its workspace before it.
func (s *simulation) hasQuota(p pods, earlier []pods) bool {
	left := s.quotaLeft(p.team)
	for _, e := range earlier {
		if e.team == p.team {
			left -= e.gpus
		}
	}
	return p.gpus <= left
}

// usher starts the requests that a pass lets go, until it lets none. Their pods reach the scheduler in any order.
func (s *simulation) usher() {
	for {
		var tried, waiting []pods
		ahead := map[string][]pods{}
		for i, standing := range room.Order(s.cluster(s), wants(s.line)) {
			switch p := s.line[i]; {
			case standing.Try:
				tried, ahead[p.name] = append(tried, p), slices.Clone(waiting)
			case i == 0 && s.fits(p):
				s.Fatalf("%+v is the first in line and fits, but is not tried", p)
			default:
				waiting = append(waiting, p)
			}
		}
		if s.line = waiting; len(tried) == 0 {
			return
		}
		for _, p := range rapid.Permutation(tried).Draw(s.T, "order") {
			s.start(p, ahead[p.name])
		}
	}
}

// arrive deploys a request directly if it fits and the line lets it. Otherwise it waits, if the line is not too long.
func (s *simulation) arrive(p pods) {
	switch {
	case !slices.ContainsFunc(s.nodes, p.suits) || p.gpus > s.quotas[p.team]:
	case s.fits(p) && room.NewGate(s.cluster(s), wants(s.line)).Passes(p.want()) == nil:
		s.start(p, s.line)
	case len(s.line) < 4:
		s.line = append(s.line, p)
	}
}

func TestNobodyStarvesAndNobodyTakesWhatAnEarlierOneWaitsFor(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := &simulation{T: r, endsAt: map[string]int{}}
		s.quotas = map[string]int64{"a": rapid.Int64Range(2, 8).Draw(r, "quota"), "b": 4, "c": 100}
		for i := range rapid.IntRange(1, 3).Draw(r, "nodes") {
			s.nodes = append(s.nodes, node{fmt.Sprint("n", i), rapid.SampledFrom([]string{"fast", "slow"}).Draw(r, "pool"), rapid.Int64Range(2, 4).Draw(r, "gpus"), 8})
		}
		first, firstSince := "", 0
		for ; s.round < 24; s.round++ {
			s.running = slices.DeleteFunc(s.running, func(p pods) bool { return s.endsAt[p.name] <= s.round })
			for i := range 2 {
				s.arrive(pods{
					team: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(r, "team"), name: fmt.Sprintf("%02d-%d", s.round, i),
					pool: rapid.SampledFrom([]string{"", "", "fast"}).Draw(r, "pool"),
					gpus: rapid.SampledFrom([]int64{1, 1, 0, 2, 4}).Draw(r, "gpus"), cpus: rapid.Int64Range(1, 7).Draw(r, "cpus"),
				})
			}
			if s.usher(); len(s.line) > 0 && s.line[0].name != first {
				first, firstSince = s.line[0].name, s.round
			}
			// The first in line needs at most its workspace's pods to end, and then those that started meanwhile.
			if len(s.line) > 0 && s.round-firstSince > 2*longestRun {
				r.Fatalf("%+v has been first in line since round %d", s.line[0], firstSince)
			}
		}
	})
}
