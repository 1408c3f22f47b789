package instance

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

const (
	defaultTimeout = 30 * time.Minute
	maxTimeout     = 6 * time.Hour
)

// proposal is an operation that has yet to be accepted.
type proposal struct {
	record  record
	op      *operation
	key     requestKey
	origins []EffectiveValue
	input   input
	// hold is nil for an operation that needs nothing new of the cluster.
	hold *rehearse.Release
	// expiry is nil where the instance's stays as it is.
	expiry  *expiry
	options Options
}

func propose(ctx context.Context, r record, kind Kind, key requestKey, options Options) (*proposal, error) {
	caller := authz.CallerOf(ctx)
	if options.Override && !caller.Role.Includes(authz.Owner) {
		return nil, fault.Forbidden.Fieldf("override", "only an owner can override a check")
	}
	if options.BaseRevision > 0 && options.BaseRevision != r.Revision {
		return nil, fault.Conflict.Fieldf("baseRevision", "this request is based on revision %d of %s, and the latest is %d: look at what changed, and send it again",
			options.BaseRevision, r.Name, r.Revision)
	}
	if err := knownCodes(options.Accept); err != nil {
		return nil, err
	}
	timeout := defaultTimeout
	if options.Timeout != "" {
		var err error
		if timeout, err = time.ParseDuration(options.Timeout); err != nil || timeout < time.Second || timeout > maxTimeout {
			return nil, fault.Invalid.Fieldf("timeout", "the timeout is a time such as 90s or 45m, from 1s to %.0fh", maxTimeout.Hours())
		}
	}
	op := &operation{Operation: Operation{ID: db.NewID(), Kind: kind, State: Queued, Actor: caller.Name, CreatedAt: db.Now()}, timeout: timeout}
	return &proposal{record: r, op: op, key: key, options: options}, nil
}

var errCrowded = errors.New("another operation was accepted meanwhile")

// checkAndAccept runs the slow check beside any others, and only then takes its turn at the cluster.
// fill completes the proposal from the check's result.
func (s *Instances) checkAndAccept(ctx context.Context, p *proposal, sub subject, fill func(checked)) (Instance, error) {
	refusals := s.limits.of("refusals of " + p.op.Actor)
	if refusals.Tokens() < 1 {
		return Instance{}, errTooMany
	}
	flight, err := s.othersInFlight(ctx, p.record)
	if err != nil {
		return Instance{}, err
	}
	for {
		result, err := s.checkOnCluster(ctx, p.record, sub, flight)
		if err != nil {
			return Instance{}, err
		}
		if refusal := p.refusal(sub, result.Report); refusal != nil {
			refusals.Allow()
			audit.Note(ctx, "finding", string(refusal.cause().Code))
			return Instance{}, refusal
		}
		fill(result)
		p.op.Overridden, p.input.DeleteClaims = result.Report.Verdict == report.Fails, claimsToDelete(result.Report)
		p.op.content.Report, p.hold = result.Report, &result.Release
		if accepted, err := s.admit(ctx, p, result, flight); !errors.Is(err, errCrowded) {
			return accepted, err
		}
	}
}

// admit accepts p if it also fits beside the operations that came during its check. If not, it
// returns errCrowded, and a new check can explain why.
func (s *Instances) admit(ctx context.Context, p *proposal, result checked, flight *inFlight) (accepted Instance, err error) {
	leave, err := s.admission.enter(ctx, flight.cluster)
	if err != nil {
		return accepted, err
	}
	defer leave()
	for {
		if err := s.fitsBesideNewcomers(ctx, p, result, flight); err != nil {
			return accepted, err
		}
		// The gate orders this replica's requests. The lock, and the second look, order those of all.
		err = s.DB.Locked(ctx, "holds/"+flight.cluster, func(ctx context.Context) error {
			if newer, err := s.unknown(ctx, flight); err != nil || len(newer) > 0 {
				return cmp.Or(err, errCrowded)
			}
			accepted, err = s.accept(ctx, p)
			return err
		})
		if !errors.Is(err, errCrowded) {
			return accepted, err
		}
	}
}

func (s *Instances) fitsBesideNewcomers(ctx context.Context, p *proposal, result checked, flight *inFlight) error {
	more, err := s.learn(ctx, flight)
	if more && contestsHost(result.Release, flight.deployments) {
		return errCrowded
	}
	if err != nil || !more || p.op.Overridden {
		return err
	}
	world, err := rehearse.NewWorld(result.Snapshot).WithKinds(result.Kinds).WithInFlight(ctx, result.Release.Namespace, flight.deployments...)
	if err != nil {
		return err
	}
	_, played, err := world.Apply(ctx, result.Release)
	if err == nil && played.Verdict() == report.Fails {
		return errCrowded
	}
	return err
}

// accept stores the operation, its hold and its job, or none of them.
func (s *Instances) accept(ctx context.Context, p *proposal) (accepted Instance, err error) {
	r := p.record
	err = s.DB.Tx(ctx, func(ctx context.Context) error {
		if err := s.follow(ctx, &r, p.op, p.op.status()); err != nil {
			return err
		}
		p.op.instance = r.id
		if err := s.insertOperation(ctx, p.op, p.origins, &p.input); err != nil {
			return err
		}
		if err := s.storeClaims(ctx, &r, p); err != nil {
			return err
		}
		accepted = view(r, p.op)
		if err := s.remember(ctx, p.key, accepted); err != nil {
			return err
		}
		p.note(ctx)
		return s.enqueue(ctx, operationJob{Operation: p.op.ID, Cluster: r.Cluster, Workspace: r.Workspace, Action: p.op.Kind})
	})
	return accepted, err
}

// storeClaims records what the instance takes of the cluster, and for how long.
func (s *Instances) storeClaims(ctx context.Context, r *record, p *proposal) error {
	if p.hold != nil {
		if err := s.insertHold(ctx, p.op.ID, r.Cluster, p.hold); err != nil {
			return err
		}
	}
	if p.expiry == nil {
		return nil
	}
	return s.setExpiry(ctx, r, *p.expiry)
}

func (p *proposal) note(ctx context.Context) {
	audit.Note(ctx, "operation", p.op.ID)
	audit.Note(ctx, "chart", p.op.content.Chart)
	audit.Note(ctx, "version", p.op.content.Version)
	if len(p.options.Accept) > 0 {
		audit.Note(ctx, "accept", joined(p.options.Accept))
	}
	if len(p.input.DeleteClaims) > 0 {
		audit.Note(ctx, "deleteClaims", strings.Join(p.input.DeleteClaims, ", "))
	}
	if p.input.DeleteVolumes {
		audit.Note(ctx, "deleteVolumes", "true")
	}
	if p.op.Overridden {
		audit.Note(ctx, "override", string(p.op.content.Report.Findings[0].Code))
	}
}
