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
	for {
		flight, err := s.Holds.Others(ctx, p.record)
		if err != nil {
			return instance.Instance{}, err
		}
		result, err := s.checker.checkOnCluster(ctx, p.record, sub, flight)
		if err != nil {
			return instance.Instance{}, err
		}
		if refusal := p.refusal(sub, result.Report); refusal != nil {
			if err := overtaken(ctx, s.Instances, p.record); err != nil {
				return instance.Instance{}, err
			}
			refusals.Allow()
			audit.Note(ctx, "finding", string(refusal.cause().Code))
			return instance.Instance{}, refusal
		}
		fill(result)
		p.op.Overridden, p.input.DeleteClaims = result.Report.Verdict == report.Fails, claimsToDelete(result.Report)
		p.op.Content.Report, p.hold = result.Report, &hold.Hold{Hold: result.Hold(), Hosts: hostsOf(result.Release)}
		if accepted, err := s.admit(ctx, p, result, flight); !errors.Is(err, errCrowded) {
			return accepted, err
		}
	}
}

// admit accepts p if it also fits beside the operations that came during its check. If not, it
// returns errCrowded, and a new check can explain why.
func (s *acceptor) admit(ctx context.Context, p *proposal, result checked, flight *hold.InFlight) (accepted instance.Instance, err error) {
	leave, err := s.admission.enter(ctx, flight.Cluster)
	if err != nil {
		return accepted, err
	}
	defer leave()
	// The gate orders this replica's requests, which then wait without a connection. The lock orders those of all.
	err = s.Holds.Locked(ctx, flight.Cluster, func(ctx context.Context) error {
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
	if came, err := flight.HasNewcomers(ctx); !came || err != nil {
		return true, err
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
		if err := s.Instances.Follow(ctx, &r, p.op); err != nil {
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
