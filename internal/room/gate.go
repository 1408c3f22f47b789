package room

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
)

// Gate is the end of a line, where requests that fit are kept from passing it.
type Gate struct {
	queue *queue
	pass  *pass
}

// NewGate goes over the line once, for any number of requests.
func NewGate(c Cluster, line []Want) *Gate {
	q := newLine(c, line)
	g := &Gate{q, q.newPass()}
	for _, e := range q.entries {
		g.pass.keep(g.pass.judge(e))
	}
	// A request that has started keeps its place until its pods have nodes. Other operations in flight have only their holds.
	g.pass.seats.guarded = slices.DeleteFunc(g.pass.seats.guarded, func(p *party) bool { return p.depth == afterFlights && !p.waited })
	return g
}

// Passes says why a release that fits may not start now, or returns nil if it may.
func (g *Gate) Passes(w Want) (causes []cause.Cause) {
	t := &turn{entry: g.queue.newEntry(&w)}
	for _, c := range t.charges {
		if c.behind() {
			t.behind, t.contested = append(t.behind, c), append(t.contested, c.account)
		}
	}
	if t.behind != nil {
		ahead := g.count(func(earlier *turn) bool { return earlier.wantsAny(t.contested) })
		takes := t.takesOfQuota()
		causes = append(causes, blame(cause.BehindInLine{OfQuota: true, Takes: takes, Ahead: ahead}, w.Pods))
	}
	if t.intrudes = g.pass.intrusion(t.entry); t.intrudes == nil {
		t.intrudes = g.pass.seats.displaces(t.entry, afterFlights)
	}
	if t.intrudes != nil {
		t.awaited.of(t.intrudes.term.column).add(t.intrudes.node)
		ahead := g.count(func(earlier *turn) bool {
			return earlier.keepsNodes && (earlier.awaited.meets(t.gains) || t.awaited.meets(earlier.needs))
		})
		causes = append(causes, blame(cause.BehindInLine{Takes: t.takesOfNodes(), Ahead: max(1, ahead)}, []Pods{*t.intrudes.of}))
	}
	return causes
}

func (g *Gate) count(matches func(*turn) bool) (turns int) {
	for _, t := range g.pass.turns {
		if matches(t) {
			turns++
		}
	}
	return turns
}

// blame names the first workload whose pods ask for the resource.
func blame(rule cause.BehindInLine, all []Pods) cause.Cause {
	c := cause.Cause{Rule: rule, Transient: true}
	name := requestOf(corev1.ResourceName(strings.TrimPrefix(string(rule.Takes[0].Resource), "limits.")))
	for _, pods := range slices.Backward(all) {
		if pods.origin.pod == nil {
			continue
		}
		if fields := scheduler.ResourceFields(pods.origin.pod, name); len(fields) > 0 || !rule.OfQuota {
			c.Object, c.Fields = pods.origin.Workload, cause.Paths(pods.origin.Template, fields...)
		}
	}
	return c
}

// MayFit is false only if a request lacks room even with nobody ahead of it.
func MayFit(c Cluster, w Want) bool {
	q := newLine(c, []Want{w})
	p := q.newPass()
	return !q.entries[0].outsize && p.mayFit(p.judge(q.entries[0]))
}
