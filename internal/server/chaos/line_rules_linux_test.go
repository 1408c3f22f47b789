package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

// starving is a request that must start now that no operation runs: it fits beside all that may be before it.
// Of those, one that lacks only its own workspace's quota does not count. On an empty cluster, one of them must start.
func (c *contest) starving() *request {
	held, all := c.witness.held()
	waiting := c.waiting()
	for _, r := range waiting {
		ofQuota, ofNodes := held[r.app.team.Name], all
		for _, other := range waiting {
			if r.precedes(other) {
				continue
			}
			team := other.app.team
			if team == r.app.team {
				ofQuota += other.growth()
			}
			if onlyQuota := held[team.Name]+other.growth() > team.quota && all+other.growth() <= cards; !onlyQuota {
				ofNodes += other.growth()
			}
		}
		if all == 0 || ofQuota <= r.app.team.quota && ofNodes <= cards {
			return r
		}
	}
	return nil
}

func (c *contest) verify() {
	c.readStarts()
	// The watches and the webhook may be behind. A delivery that was killed comes again after a minute or two.
	c.await(c.allHaveShown)
	for _, earlier := range c.history {
		for _, later := range c.history {
			if what := c.taken(earlier, later); what != "" {
				c.t.Errorf("%s took %s that %s waited for", later, what, earlier)
			}
		}
	}
	for _, a := range c.apps {
		c.startedOnce(a)
	}
	c.withinBounds()
}

func (c *contest) readStarts() {
	for _, team := range c.teams {
		team.URL = c.replicas[0].url.Load().(string)
		for page := (db.List[audit.Event]{}); page.Items == nil || page.Next != ""; {
			answer := team.Client.Do("GET /audit?limit=500&workspace="+team.Name+"&after="+page.Next, nil).Want(http.StatusOK)
			page = db.List[audit.Event]{}
			c.must(json.Unmarshal([]byte(answer.Body), &page))
			for _, event := range page.Items {
				if strings.HasPrefix(event.Action, "start-") {
					c.noteStart(event)
				}
			}
		}
	}
}

func (c *contest) noteStart(event audit.Event) {
	switch i := slices.IndexFunc(c.history, func(r *request) bool { return r.waited && r.id == event.Details["operation"] }); {
	case i < 0:
		c.t.Errorf("an operation has started that no answer said to be waiting: %+v", event)
	case !c.history[i].started.IsZero():
		c.t.Errorf("%s has started twice", c.history[i])
	default:
		c.history[i].started = event.Time
	}
}

// taken names what the later request surely took of the room that the earlier one was waiting for.
func (c *contest) taken(earlier, later *request) string {
	from, to, did := later.admitted()
	if !did || later.growth() == 0 || earlier.growth() == 0 || !earlier.precedes(later) || !earlier.waitsAt(to) {
		return ""
	}
	team := earlier.app.team
	ofQuota, ofNodes := earlier.growth()+later.growth(), earlier.growth()+later.growth()
	for _, a := range c.apps {
		least, _ := a.during(from, to)
		if ofNodes += least; a.team == team {
			ofQuota += least
		}
	}
	switch {
	case later.app.team == team && ofQuota > team.quota:
		return "quota"
	case ofNodes > cards && c.hadQuota(earlier, later.sent, to):
		return "cards"
	}
	return ""
}

// hadQuota is true if Berth knew before from that a waiting request did not lack quota, and that cannot have changed until to.
func (c *contest) hadQuota(r *request, from, to time.Time) bool {
	told, _ := slices.BinarySearchFunc(r.withinQuota, from, time.Time.Compare)
	if told == 0 {
		return false
	}
	from, need := r.withinQuota[told-1], 0
	for _, a := range c.apps {
		if a.team != r.app.team {
			continue
		}
		_, most := a.during(from, to)
		need += most
		for _, other := range a.requests {
			if ahead := other.waited && !r.precedes(other) && other.ended.After(from); ahead || other == r {
				need += other.growth()
			}
		}
	}
	return need <= r.app.team.quota
}

// trace is one way in which the start of a request shows.
type trace struct {
	what  string
	seen  []sighting
	kinds []instance.Kind
}

func (c *contest) traces(a *app) []trace {
	revisions, runs := c.witness.of(a)
	return []trace{
		{"Helm revision", revisions, []instance.Kind{instance.Install, instance.Upgrade}},
		{"start of its Deployment", runs, []instance.Kind{instance.Install, instance.Upgrade, instance.Resume}},
	}
}

func (c *contest) allHaveShown() (err error) {
	for _, a := range c.apps {
		for _, t := range c.traces(a) {
			if want := count(a.requests, func(r *request) bool { return r.state == instance.Succeeded && slices.Contains(t.kinds, r.kind) }); len(t.seen) < want {
				err = errors.Join(err, fmt.Errorf("%s shows %d of %d times a %s", a.name, len(t.seen), want, t.what))
			}
		}
		if heard, want := c.webhook.starts(a), a.starts(); heard < want {
			err = errors.Join(err, fmt.Errorf("the webhook has heard %d of %d starts of %s", heard, want, a.name))
		}
	}
	return err
}

func (a *app) starts() int {
	return count(a.requests, func(r *request) bool { return !r.started.IsZero() })
}

// startedOnce gives each sighting to a request that had its room by then, and each request at most one of a kind.
func (c *contest) startedOnce(a *app) {
	if heard := c.webhook.starts(a); heard != a.starts() {
		c.t.Errorf("the webhook has heard %d starts of %s, want %d", heard, a.name, a.starts())
	}
	for _, t := range c.traces(a) {
		left := t.seen
		for _, r := range a.requests {
			if !slices.Contains(t.kinds, r.kind) {
				continue
			}
			switch from, _, did := r.admitted(); {
			case did && len(left) > 0 && left[0].applies == r.applies && left[0].at.After(from):
				left = left[1:]
			case r.state == instance.Succeeded:
				c.t.Errorf("%s has succeeded, but no %s follows its admission", r, t.what)
			}
		}
		if len(left) > 0 {
			c.t.Errorf("%s had a %s with the values of request %d that was a second one, or came without room", a.name, t.what, left[0].applies)
		}
	}
}

// withinBounds replays the watches. The cluster would keep pods within their quotas by itself, so what Deployments ask for must be too.
// One whose operation was cancelled midway may ask for what it was promised no longer.
func (c *contest) withinBounds() {
	pods, deployments := c.witness.changes()
	for _, a := range c.apps {
		if slices.ContainsFunc(a.requests, func(r *request) bool { return r.state == instance.Unsuccessful && !r.started.IsZero() }) {
			deployments = slices.DeleteFunc(deployments, func(change change) bool { return change.name == a.name })
		}
	}
	c.replay("pods", pods)
	c.replay("Deployments", deployments)
}

func (c *contest) replay(what string, changes []change) {
	held, fullest := tally{}, 0
	for _, change := range changes {
		held[change.object] = change.cards
		byTeam, all := held.sums()
		fullest = max(fullest, all)
		if all > cards || slices.ContainsFunc(c.teams, func(t *team) bool { return byTeam[t.Name] > t.quota }) {
			c.t.Errorf("with %s, the %s asked for %v of %d cards, and the quotas are %v", change.name, what, byTeam, cards, quotas)
			return
		}
	}
	if fullest < cards-1 {
		c.t.Errorf("the watch of %s never saw more than %d cards, though the opening takes %d", what, fullest, cards-1)
	}
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}
