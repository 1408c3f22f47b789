package rehearse

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Run rehearses a deployment. Those in flight are played first, so that they hold their share of quota
// and nodes; the result never names them. Run changes none of its arguments, and may be called
// concurrently. An error means that the context ended or that Berth is at fault.
func Run(ctx context.Context, snap *snapshot.Snapshot, d Deployment, inFlight ...Deployment) (*Result, error) {
	r := rehearsal{ctx: ctx, snapshot: snap, deployment: d, inFlight: inFlight, history: readHistory(snap, d)}
	return r.runBothWays()
}

func (r rehearsal) run() (*Result, error) {
	likeliest, err := r.play(controllers.Order{})
	if err != nil {
		return nil, err
	}
	if err := r.weighRaces(likeliest); err != nil {
		return nil, err
	}
	return likeliest.result(), nil
}

// rehearsal can be played any number of times, each from the untouched snapshot.
type rehearsal struct {
	ctx        context.Context
	snapshot   *snapshot.Snapshot
	deployment Deployment
	inFlight   []Deployment
	history    history
}

func (r rehearsal) play(order controllers.Order) (*play, error) {
	cluster := controllers.Cluster{Snapshot: r.snapshot, API: apiserver.New(r.snapshot).Fork(r.snapshot, r.deployment.Namespace)}
	cluster.Scheduler = scheduler.New(r.snapshot).Fork(r.ctx, cluster.API, order.Taste)
	for _, other := range r.inFlight {
		if err := r.hold(cluster, other); err != nil {
			return nil, err
		}
	}
	p := newPlay(r.ctx, cluster, r.deployment, r.history, order)
	p.deploy()
	return p, p.cluster.Err()
}

// otherOrders are courses that a real cluster could take, from the likelier to the less likely.
// The first two change who gets the quota; the rest only change placements.
var otherOrders = []controllers.Order{
	{Patient: true},
	{Patient: true, Reverse: true},
	{Taste: scheduler.MostAllocated, LargestFirst: true},
	{LargestFirst: true},
	{Taste: scheduler.MostAllocated, Reverse: true},
	{Taste: scheduler.Arbitrary},
	{Taste: scheduler.Arbitrary + 1, Reverse: true},
}

// weighRaces makes a warning of whatever only the order of events decides.
func (r rehearsal) weighRaces(likeliest *play) error {
	raced := likeliest.outcome.Raced
	if len(raced) == 0 {
		return r.warnIfLucky(likeliest)
	}
	orders := otherOrders
	if !slices.ContainsFunc(raced, func(f report.Finding) bool { return f.Code.Stage() == "schedule" }) {
		orders = orders[:2]
	}
	certain := without(errorsIn(likeliest.outcome.Findings), raced)
	for _, order := range orders {
		other, err := r.play(order)
		if err != nil {
			return err
		}
		if len(without(errorsIn(other.outcome.Findings), certain)) == 0 {
			for i, f := range likeliest.outcome.Findings {
				if f.Severity == report.Error && among(raced, f) {
					likeliest.outcome.Findings[i] = uncertain(f)
				}
			}
			break
		}
	}
	return nil
}

// warnIfLucky tries the opposite order on a release that only just fits.
func (r rehearsal) warnIfLucky(likeliest *play) error {
	if !likeliest.cluster.Tight() || len(errorsIn(likeliest.outcome.Findings)) > 0 {
		return nil
	}
	other, err := r.play(controllers.Order{Reverse: true})
	if err != nil {
		return err
	}
	for _, f := range other.outcome.Raced {
		likeliest.outcome.Findings = append(likeliest.outcome.Findings, uncertain(f))
	}
	return nil
}

func uncertain(f report.Finding) report.Finding {
	f.Severity, f.Notes = report.Warning, append([]string{"in one order of events, " + f.Message}, f.Notes...)
	if f.Code.Stage() == "quota" {
		f.Code, f.Message = "quota/race", fmt.Sprintf("whether %s gets enough quota depends on which pods are created first", f.Object)
	} else {
		f.Code, f.Message = "schedule/race", fmt.Sprintf("whether %s gets its nodes depends on the scheduler's choices", f.Object)
	}
	return f
}

func errorsIn(findings []report.Finding) []report.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return f.Severity != report.Error })
}

func without(findings, others []report.Finding) []report.Finding {
	return slices.DeleteFunc(findings, func(f report.Finding) bool { return among(others, f) })
}

func among(findings []report.Finding, f report.Finding) bool {
	return slices.ContainsFunc(findings, func(other report.Finding) bool {
		return other.Code == f.Code && (other.Object == f.Object || other.Object != nil && f.Object != nil && *other.Object == *f.Object)
	})
}
