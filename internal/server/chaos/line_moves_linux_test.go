package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// move sends one request. It is chosen in the contest's goroutine, and runs in another.
type move func() error

// longLine is the length from which nobody new arrives, so that the line can be drained in a few rounds.
const longLine = 5

func (c *contest) choose() move {
	if failed := c.where((*app).failed); len(failed) > 0 {
		return c.uninstall(failed[0])
	}
	running, stopped := c.where((*app).runs), c.where((*app).stopped)
	waiting := slices.DeleteFunc(c.waiting(), func(r *request) bool { return r.cancelled })
	whenFree := c.random.IntN(3) > 0 && len(waiting) < longLine
	for {
		switch n := c.random.IntN(14); {
		case n < 3:
			team := pick(c.random, c.teams)
			return c.install(team, c.size(team), whenFree)
		case n < 6 && len(running) > 0:
			upgraded := pick(c.random, running)
			return c.deploy(upgraded, instance.Upgrade, "PUT "+upgraded.path(""), c.size(upgraded.team), whenFree)
		case n >= 6 && n < 9 && len(stopped) > 0:
			return c.resume(pick(c.random, stopped), whenFree)
		case n >= 9 && n < 11 && len(running) > 0:
			return c.stop(pick(c.random, running))
		case n == 11 && len(running) > 0:
			return c.uninstall(pick(c.random, running))
		case n >= 12 && len(waiting) > 0:
			return c.cancel(pick(c.random, waiting))
		}
	}
}

func (c *contest) size(t *team) int { return min(t.quota, pick(c.random, []int{1, 1, 2, 3, 4})) }

func (c *contest) install(t *team, size int, whenFree bool) move {
	a := &app{team: t, name: fmt.Sprint("app", len(c.apps))}
	c.apps = append(c.apps, a)
	return c.deploy(a, instance.Install, "POST /instances", size, whenFree)
}

// deploy gives the release the request's number as a value, by which the cluster's objects show whose they are.
func (c *contest) deploy(a *app, kind instance.Kind, route string, size int, whenFree bool) move {
	number := len(c.history)
	values := servertest.Object{"size": number, "cpu": "10m", "nodeSelector": servertest.Object{"pool": c.pool}, "gpus": 1, "replicas": size}
	if c.nodes == 1 {
		values["gpus"], values["replicas"] = size, 1
	}
	r := &request{app: a, kind: kind, whenFree: whenFree, after: size, applies: number}
	return c.send(r, route, servertest.Object{"name": a.name, "chart": servertest.App, "values": values, "whenFree": whenFree})
}

func (c *contest) resume(a *app, whenFree bool) move {
	r := &request{app: a, kind: instance.Resume, whenFree: whenFree, after: a.deployed.after, applies: a.deployed.applies}
	return c.send(r, "POST "+a.path("/resume"), servertest.Object{"whenFree": whenFree})
}

func (c *contest) stop(a *app) move {
	return c.send(&request{app: a, kind: instance.Stop}, "POST "+a.path("/stop"), nil)
}

func (c *contest) uninstall(a *app) move {
	return c.send(&request{app: a, kind: instance.Uninstall}, "DELETE "+a.path(""), nil)
}

func (c *contest) send(r *request, route string, body any) move {
	r.number, r.before, r.state = len(c.history), r.app.holds(), instance.Queued
	c.history, r.app.requests = append(c.history, r), append(r.app.requests, r)
	return func() error {
		r.sent = time.Now()
		answer, err := c.replicas.call(r.app.team.Workspace, fmt.Sprint("request-", r.number), route, body)
		if r.answered = time.Now(); err != nil {
			return err
		}
		return r.take(answer)
	}
}

// take wants an acceptance, unless the request does not want to wait. Every size fits an empty cluster, so a refusal must offer that.
func (r *request) take(answer servertest.Response) error {
	var body struct {
		Operation instance.Operation
		Report    *report.Report
	}
	switch err := json.Unmarshal([]byte(answer.Body), &body); {
	case err == nil && answer.Status == http.StatusAccepted:
		r.id, r.waited = body.Operation.ID, body.Operation.State == instance.Waiting
		if r.see(body.Operation, r.sent); r.waited && !r.whenFree {
			return fmt.Errorf("%s waits unasked", r)
		}
		return nil
	case err == nil && answer.Status == http.StatusUnprocessableEntity && !r.whenFree && body.Report != nil && body.Report.Wait != nil:
		r.refused, r.ended, r.progress = true, r.answered, body.Report.Wait.Description
		return nil
	}
	return fmt.Errorf("%s got %d: %s", r, answer.Status, answer.Body)
}

// cancel may come after the start, or after the end. So may its repeat.
func (c *contest) cancel(r *request) move {
	r.cancelled = true
	return func() error {
		r.cancelledAt = time.Now()
		answer, err := c.replicas.call(r.app.team.Workspace, "", "POST "+r.app.path("/cancel"), nil)
		if err != nil || answer.Status != http.StatusAccepted && answer.Status != http.StatusConflict {
			return errors.Join(fmt.Errorf("the cancel of %s got %d: %s", r, answer.Status, answer.Body), err)
		}
		return nil
	}
}

// look asks how each open request stands. Only one that was cancelled may fail.
func (c *contest) look() {
	for _, r := range c.history {
		if !r.open() {
			continue
		}
		asked := time.Now()
		answer, err := c.replicas.call(r.app.team.Workspace, "", "GET "+r.app.path(""), nil)
		c.must(err)
		var current instance.Instance
		switch {
		case answer.Status == http.StatusNotFound && r.kind == instance.Uninstall:
			current.Operation.State = instance.Succeeded
		case answer.Status != http.StatusOK || json.Unmarshal([]byte(answer.Body), &current) != nil || current.Operation.ID != r.id:
			c.t.Fatalf("%s is lost: %d %s", r, answer.Status, answer.Body)
		case current.Operation.State == instance.Unsuccessful && !r.cancelled:
			c.t.Fatalf("%s has failed: %s", r, current.Operation.Cause)
		case current.Operation.State == instance.Waiting && (current.Operation.Position < 1 || current.Operation.Position > len(c.history)):
			c.t.Fatalf("%s has position %d", r, current.Operation.Position)
		}
		if r.see(current.Operation, asked); !current.Busy() && (r.state == instance.Succeeded || r.state == instance.Unsuccessful) {
			r.end(current.Status)
		}
	}
}

func (c *contest) where(holds func(*app) bool) []*app {
	return slices.DeleteFunc(slices.Clone(c.apps), func(a *app) bool { return slices.ContainsFunc(a.requests, (*request).open) || !holds(a) })
}

func (c *contest) waiting() []*request {
	return slices.DeleteFunc(slices.Clone(c.history), func(r *request) bool { return !r.open() || r.state != instance.Waiting })
}
