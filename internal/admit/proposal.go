package admit

import (
	"context"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/line"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	defaultTimeout = 30 * time.Minute
	maxTimeout     = 6 * time.Hour
)

// proposal is an operation that has yet to be accepted.
type proposal struct {
	record  instance.Record
	op      *instance.OperationRecord
	key     requestKey
	origins []instance.EffectiveValue
	input   instance.Input
	// hold is nil for an operation that needs nothing new of the cluster.
	hold *hold.Hold
	// expiry is nil where the instance's stays as it is.
	expiry  *instance.Expiry
	options instance.Options
	// replaces is what an upgrade or a rollback takes the place of.
	replaces *instance.Content
	// waitAtMost is 0 unless it may wait in line, with what is pinned. entry is set if it has waited, and is to start now.
	waitAtMost time.Duration
	pinned     pinned
	entry      *line.Entry
}

func propose(ctx context.Context, r instance.Record, kind instance.Kind, key requestKey, options instance.Options) (*proposal, error) {
	caller := authz.CallerOf(ctx)
	if options.Override && !caller.Role.Includes(authz.Owner) {
		return nil, fault.Forbidden.Fieldf("override", "only an owner can override a check")
	}
	if err := r.NotWaiting(); err != nil && kind != instance.Stop && kind != instance.Uninstall {
		return nil, err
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
			return nil, fault.Invalid.Fieldf("timeout", "the timeout is a time such as 90s or 45m, from 1 second to %s", wording.Duration(maxTimeout))
		}
	}
	op := &instance.OperationRecord{Operation: instance.Operation{ID: db.NewID(), Kind: kind, State: instance.Queued, Actor: caller.Name, CreatedAt: db.Now()}, Timeout: timeout}
	return &proposal{record: r, op: op, key: key, options: options}, nil
}

func (p *proposal) note(ctx context.Context) {
	audit.Note(ctx, "operation", p.op.ID)
	audit.Note(ctx, "chart", p.op.Content.Chart)
	audit.Note(ctx, "version", p.op.Content.Version)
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
		audit.Note(ctx, "override", string(p.op.Content.Report.Findings[0].Code))
	}
	p.expiry.NoteChange(ctx, p.record)
	if p.replaces != nil {
		noteChanges(ctx, *p.replaces, p.op.Content)
	}
}

func noteChanges(ctx context.Context, before, after instance.Content) {
	var diff audit.Diff
	diff.Text("chart", before.Chart, after.Chart)
	if diff.Text("version", before.Version, after.Version); len(diff) == 0 && before.Digest != "" {
		diff.Secret("digest", "", before.Digest, after.Digest)
	}
	diff.Text("preset", before.Preset, after.Preset)
	diff.Values(before.Values, after.Values)
	diff.Note(ctx)
}

// startFrom gives the proposal an earlier operation's chart and values.
func (s *acceptor) startFrom(ctx context.Context, p *proposal, earlier *instance.OperationRecord) error {
	p.op.From, p.op.Content = earlier.Revision, earlier.Content
	p.op.Content.Report = nil
	return s.Operations.Read(ctx, earlier.ID, "origins", &p.origins)
}

func (s *acceptor) nextExpiry(ctx context.Context, r instance.Record, asked string) (*instance.Expiry, error) {
	binding, err := s.Access.Workspaces.Binding(ctx, r.Workspace, r.Cluster)
	if err != nil {
		return nil, err
	}
	return r.NextExpiry(binding, asked)
}
