package rehearse

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/workload"
)

// rehearsal is a release before a world. It can be played any number of times, each on a fork of its own.
type rehearsal struct {
	ctx     context.Context
	world   World
	release Release
	apply   func(*play)
}

func (r rehearsal) on(ctx context.Context, w World) rehearsal {
	r.ctx, r.world = ctx, w
	return r
}

func (r rehearsal) play(order controllers.Order) (*play, error) {
	p := r.begin(order)
	r.apply(p)
	return p, p.controllers.Err()
}

// step plays the release again, on another world and for no result.
func (r rehearsal) step(ctx context.Context, w World, scoring scheduler.ScoringStrategy) (World, error) {
	p, err := r.on(ctx, w).play(controllers.Order{Scoring: scoring})
	return p.world, err
}

// run plays the likeliest course, and then others to see whether the order of events matters.
func (r rehearsal) run() (World, *Result, error) {
	likeliest, err := r.play(controllers.Order{})
	if err == nil && len(likeliest.outcome.Raced) > 0 {
		err = r.doubtRaces(&likeliest.outcome, likeliest.controllers.PickedDomains())
	} else if err == nil && len(cause.Failures(likeliest.outcome.Causes)) == 0 {
		err = r.warnIfLucky(likeliest)
	}
	if err != nil {
		return r.world, nil, err
	}
	world, result := likeliest.world, likeliest.result()
	reaches := likeliest.controllers.HasReach() && !slices.ContainsFunc(result.Causes, cause.Cause.Fails)
	if reaches {
		// The autoscalers go on in the world that was played, so a fork of it is what the release leaves.
		world = world.fork(r.ctx, r.release.Namespace, scheduler.LeastAllocated)
	}
	if result.miswired = likeliest.inspector(r.world.api, world.api); reaches {
		result.Add(likeliest.controllers.Reach(result.Causes)...)
	}
	return world.from(r.world, r.step), result, likeliest.controllers.Err()
}

// otherOrders are courses that a real cluster could take, from the likelier to the less likely.
// The first two change who gets the quota; the rest only change placements.
var otherOrders = []controllers.Order{
	{Order: workload.Order{Sequential: true}},
	{Order: workload.Order{Sequential: true, Reverse: true}},
	{Scoring: scheduler.MostAllocated, LargestFirst: true},
	{LargestFirst: true},
	{Scoring: scheduler.MostAllocated, Order: reverse},
	{Scoring: scheduler.Arbitrary},
	{Scoring: scheduler.Arbitrary + 1, Order: reverse},
	{Order: workload.Order{Sequential: true, AnyNodeFirst: true}},
}

var reverse = workload.Order{Reverse: true}

// doubtRaces casts doubt on whatever only the order of events decides.
func (r rehearsal) doubtRaces(likeliest *controllers.Outcome, pickedDomains bool) error {
	orders := otherOrders
	if !slices.ContainsFunc(likeliest.Raced, func(c cause.Cause) bool { return c.InStage("schedule") }) {
		orders = orders[:2]
	} else if pickedDomains {
		orders = append([]controllers.Order{{Order: workload.Order{Domains: workload.LuckyDomain}}}, orders...)
	}
	certain := without(cause.Failures(likeliest.Causes), likeliest.Raced)
	for _, order := range orders {
		world, err := r.world.scoredBy(r.ctx, order.Scoring)
		if err != nil {
			return err
		}
		other, err := r.on(r.ctx, world).play(order)
		if err != nil {
			return err
		}
		if len(without(cause.Failures(other.outcome.Causes), certain)) > 0 {
			continue
		}
		for i, c := range likeliest.Causes {
			if c.Fails() && among(likeliest.Raced, c) {
				likeliest.Causes[i] = raced(c)
			}
		}
		break
	}
	return nil
}

// warnIfLucky tries other domains on a release whose groups each need one, and the opposite order on one that only just fits.
func (r rehearsal) warnIfLucky(likeliest *play) error {
	var orders []workload.Order
	if likeliest.controllers.PickedDomains() {
		orders = append(orders, workload.Order{Domains: workload.UnluckyDomain})
	}
	if likeliest.controllers.NodesContended() {
		orders = append(orders, reverse)
	}
	for _, order := range orders {
		other, err := r.play(controllers.Order{Order: order})
		for _, c := range other.outcome.Raced {
			likeliest.report(raced(c))
		}
		if err != nil || len(other.outcome.Raced) > 0 {
			return err
		}
	}
	return nil
}

func raced(c cause.Cause) cause.Cause {
	c.Rule = cause.Race{Because: c.Rule}
	return c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.RunsInAnotherOrder}})
}

func without(causes, others []cause.Cause) []cause.Cause {
	return slices.DeleteFunc(causes, func(c cause.Cause) bool { return among(others, c) })
}

func among(causes []cause.Cause, c cause.Cause) bool { return c.In(causes) }
