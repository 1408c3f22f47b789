package admit

import (
	"context"
	"errors"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

// acceptor stores the operations that fit their clusters.
type acceptor struct {
	Config
	checker *Checker
	keys    requestKeys
	// admission lets one request at a time take a share of a cluster.
	admission *gates
}

var errCrowded = errors.New("another operation was accepted meanwhile")

// checkAndAccept runs the slow check beside any others, and only then takes its turn at the cluster.
// fill completes the proposal from the check's result.
func (s *acceptor) checkAndAccept(ctx context.Context, p *proposal, sub subject, fill func(checked)) (instance.Instance, error) {
	if err := basisOf(p.record, sub).confirms(p.options.Reviewed, p.record, sub); err != nil {
		return instance.Instance{}, err
	}
	refusals := s.Turns.of("refusals of " + p.op.Actor)
	if refusals.Tokens() < 1 {
		return instance.Instance{}, errTooMany
	}
	// One that is to wait needs no fix, whose search is most of a failing check's cost.
	for sub.noFix = p.waitAtMost > 0; ; {
		flight, err := s.Holds.Others(ctx, p.record)
		if err != nil {
			return instance.Instance{}, err
		}
		result, err := s.checker.checkOnCluster(ctx, p.record, sub, flight)
		if err != nil {
			return instance.Instance{}, err
		}
		refusal, err := p.refusalInLine(ctx, sub, result, flight)
		if err != nil {
			return instance.Instance{}, err
		}
		if refusal != nil && sub.noFix && len(refusal.Unaccepted) == 0 {
			sub.noFix = false
			continue
		}
		if refusal != nil {
			if err := overtaken(ctx, s.Instances, p.record); err != nil {
				return instance.Instance{}, err
			}
			refusals.Allow()
			audit.Note(ctx, "finding", string(refusal.cause().Code))
			return instance.Instance{}, refusal
		}
		fill(result)
		if p.take(result); p.waits(result.Report) {
			return s.join(ctx, p, *result.Want())
		}
		if accepted, err := s.admit(ctx, p, result, flight); !errors.Is(err, errCrowded) {
			return accepted, err
		}
	}
}

// take gives the proposal what follows from the check that lets it start, or wait.
func (p *proposal) take(result checked) {
	p.op.Content.Report, p.input.DeleteClaims = result.Report, claimsToDelete(result.Report)
	if p.op.Overridden, p.hold = false, nil; !p.waits(result.Report) {
		p.op.Overridden, p.hold = result.Report.Verdict == report.Fails, &hold.Hold{Hold: result.Hold(), Hosts: hostsOf(result.Release)}
		p.hold.Waited = p.entry != nil
		// An override has turned down the offer.
		result.Report.Wait = nil
	}
}

// inTurn is a transaction in which nothing else takes room of a cluster, or joins its line.
func (s *acceptor) inTurn(ctx context.Context, cluster string, fn func(context.Context) error) error {
	leave, err := s.admission.enter(ctx, cluster)
	if err != nil {
		return err
	}
	defer leave()
	// The gate orders this replica's requests, which then wait without a connection. The lock orders those of all.
	return s.Holds.Locked(ctx, cluster, fn)
}

// admit accepts p if it also fits beside the operations that came during its check. If not, it
// returns errCrowded, and a new check can explain why.
func (s *acceptor) admit(ctx context.Context, p *proposal, result checked, flight *hold.InFlight) (accepted instance.Instance, err error) {
	err = s.inTurn(ctx, flight.Cluster, func(ctx context.Context) error {
		if fits, err := fitsBesideNewcomers(ctx, p, result, flight); err != nil {
			return err
		} else if !fits {
			return errCrowded
		}
		accepted, err = s.accept(ctx, p)
		return err
	})
	return accepted, err
}

func fitsBesideNewcomers(ctx context.Context, p *proposal, result checked, flight *hold.InFlight) (bool, error) {
	came, err := flight.HasNewcomers(ctx)
	if err != nil {
		return false, err
	}
	joined, err := result.line.HasNewcomers(ctx, p.op.ID)
	if err != nil || !came && !joined {
		return true, err
	}
	// Two that each leave enough for those that wait may not do so together.
	if passes, err := result.PassesLine(ctx, result.line, flight); passes || !came || err != nil {
		return !passes, err
	}
	if contested, err := contestsHost(ctx, result.Release, flight); contested || err != nil {
		return false, err
	}
	if p.op.Overridden {
		return true, nil
	}
	return result.FitsBeside(ctx, flight)
}

// accept stores the operation, its hold and its job, or none of them.
func (s *acceptor) accept(ctx context.Context, p *proposal) (accepted instance.Instance, err error) {
	r := p.record
	err = s.DB.Tx(ctx, func(ctx context.Context) error {
		if err := s.follow(ctx, &r, p); err != nil {
			return err
		}
		if err := s.Queue.Enqueue(ctx, r, p.op); err != nil {
			return err
		}
		if err := s.Operations.Insert(ctx, p.op, p.origins, &p.input); err != nil {
			return err
		}
		if err := s.storeClaims(ctx, &r, p); err != nil {
			return err
		}
		if p.entry != nil {
			return s.Queue.AnnounceStart(ctx, r, p.op)
		}
		accepted = s.Views.Of(r, p.op)
		s.Health.Fill(ctx, &accepted.InstanceSummary)
		p.note(ctx)
		return s.keys.remember(ctx, p.key, accepted)
	})
	return accepted, err
}

// storeClaims records what the instance takes of the cluster, and for how long.
func (s *acceptor) storeClaims(ctx context.Context, r *instance.Record, p *proposal) error {
	if p.hold != nil {
		if err := s.Holds.Insert(ctx, p.op.ID, r.Cluster, *p.hold); err != nil {
			return err
		}
	}
	return s.Instances.SetExpiry(ctx, r, p.expiry)
}
