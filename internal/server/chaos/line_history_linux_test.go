package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

// app is an instance, as its last request to end has left it.
type app struct {
	team     *team
	name     string
	status   instance.Status
	requests []*request
	// deployed is the install or upgrade whose values it has.
	deployed *request
}

func (a *app) path(below string) string { return "/instances/" + a.name + below }

func (a *app) runs() bool    { return a.status == instance.Deployed }
func (a *app) stopped() bool { return a.status == instance.Stopped }
func (a *app) failed() bool  { return a.status == instance.Failed }

func (a *app) holds() int {
	if a.runs() {
		return a.deployed.after
	}
	return 0
}

// request is what a client knows of one request. Berth and the test share a clock, so its times bound Berth's decisions.
type request struct {
	app      *app
	number   int
	kind     instance.Kind
	whenFree bool
	// before and after are its instance's cards, and applies is the number in the values that it runs.
	before, after, applies int

	id                         string
	state                      instance.State
	progress                   string
	waited, refused, cancelled bool
	// started is from the audit log, for one that has waited. ended is when the test saw that.
	sent, answered, cancelledAt, started, ended time.Time
	// withinQuota are the times after which Berth said that it waited, and did not lack quota.
	withinQuota []time.Time
}

func (r *request) open() bool { return r.ended.IsZero() }

func (r *request) growth() int { return max(0, r.after-r.before) }

func (r *request) see(op instance.Operation, asked time.Time) {
	r.state, r.progress = op.State, op.Progress
	if op.Wait != nil && len(op.Wait.Short) > 0 && !slices.ContainsFunc(op.Wait.Short, func(s report.WaitShort) bool { return s.Of == "quota" }) {
		r.withinQuota = append(r.withinQuota, asked)
	}
}

func (r *request) end(status instance.Status) {
	r.ended, r.app.status = time.Now(), status
	if r.state == instance.Succeeded && (r.kind == instance.Install || r.kind == instance.Upgrade) {
		r.app.deployed = r
	}
}

// admitted bounds the moment at which the request got its room, if it did.
func (r *request) admitted() (from, to time.Time, did bool) {
	if r.waited {
		return r.started, r.started, !r.started.IsZero()
	}
	return r.sent, r.answered, !r.refused
}

// precedes is true if the request surely joined the line before the other was sent.
func (r *request) precedes(other *request) bool { return r.waited && r.answered.Before(other.sent) }

// waitsAt is true if the request had neither started nor been cancelled by then.
func (r *request) waitsAt(moment time.Time) bool {
	return r.waited && (r.started.IsZero() || r.started.After(moment)) && (!r.cancelled || r.cancelledAt.After(moment))
}

// during bounds the cards that the instance held or was promised, all through a span of time.
func (a *app) during(from, to time.Time) (least, most int) {
	for _, r := range a.requests {
		earliest, latest, did := r.admitted()
		switch {
		case !did || earliest.After(to):
		case r.state != instance.Succeeded:
			least, most = 0, most+r.after
		case r.ended.Before(from):
			least, most = r.after, r.after
		case latest.Before(from) && r.growth() > 0:
			least, most = r.after, most+r.after
		default:
			// A quota may count old pods and new ones for a moment.
			least, most = min(least, r.after), most+r.after
		}
	}
	return least, most
}

func (r *request) String() string {
	return fmt.Sprintf("request %d (%s of %s in %s, from %d to %d cards)", r.number, r.kind, r.app.name, r.app.team.Name, r.before, r.after)
}

func (r *request) outcome() string {
	switch {
	case r.refused:
		return "refused"
	case r.cancelled && !r.started.IsZero():
		return "cancelled too late"
	case r.cancelled:
		return "cancelled"
	case r.waited:
		return "waited"
	}
	return "direct"
}

func (r *request) story() string {
	text := fmt.Sprint(r, ": ", r.outcome())
	for i, moment := range []time.Time{r.sent, r.answered, r.cancelledAt, r.started, r.ended} {
		if !moment.IsZero() {
			text += fmt.Sprint("; ", []string{"sent", "answered", "cancelled", "started", "ended"}[i], moment.Local().Format(" 04:05.000"))
		}
	}
	return text + "; " + string(r.state) + " " + r.progress
}
