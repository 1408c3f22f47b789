package admit

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmsync"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/line"
	"github.com/berth-sh/berth/internal/operation"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/report"
)

// lineAsker takes the turns of Berth's own checks, so that they and a user's do not wait for each other. No user can have this name.
// The workspace follows it, so that one's slow charts do not use up the turns of all.
const lineAsker = "(line) "

// Waiters starts the operations that wait in line.
type Waiters struct{ *acceptor }

// Retry is a line.Retry. It checks what was pinned, with the requester's present rights.
func (s *Waiters) Retry(ctx context.Context, e *line.Entry) (started bool, _ error) {
	caller, err := s.Lines.Requesters.Caller(ctx, e)
	if err != nil {
		return false, err
	}
	ctx = authz.WithCaller(ctx, caller)
	p, sub, err := s.recall(ctx, e)
	if err != nil {
		return false, err
	}
	for {
		flight, err := s.Holds.Others(ctx, p.record)
		if err != nil {
			return false, err
		}
		result, err := s.checker.checkOnCluster(ctx, p.record, sub, flight)
		if err != nil {
			return false, err
		}
		if may, err := s.mayStart(ctx, p, result); !may {
			return false, err
		}
		if p.expiry, err = s.nextExpiry(ctx, p.record, p.pinned.Lifetime); err != nil {
			return false, noLonger(err)
		}
		p.take(result)
		if _, err := s.admit(ctx, p, result, flight); !errors.Is(err, errCrowded) {
			return err == nil, err
		}
	}
}

func (s *Waiters) mayStart(ctx context.Context, p *proposal, result checked) (bool, error) {
	unseen := func(loss string) bool { return !slices.Contains(p.pinned.Losses, loss) }
	switch {
	case result.Snapshot != nil && result.Snapshot.Stale() != "":
		return false, fault.Unavailable.Errorf("cluster %s: %s", p.record.Cluster, result.Snapshot.Stale())
	case result.Want() != nil:
		return false, s.Lines.Table.Rewrite(ctx, p.entry, *result.Want())
	case result.Report.Verdict == report.Fails && awaitsNode(result):
		return false, nil
	case result.Report.Verdict == report.Fails:
		return false, &operation.Departure{Reason: operation.Refused, Cause: "it was not started, because waiting can no longer make it run", Report: result.Report}
	case slices.ContainsFunc(lossesOf(result.Report), unseen):
		return false, &operation.Departure{Reason: operation.Refused, Cause: "it was not started, because it would now lose data that nobody has agreed to lose", Report: result.Report}
	}
	return true, nil
}

// awaitsNode is true if a node is lacking, and nothing else but quota, while one is cordoned or down. An hour of maintenance must not empty the line.
func awaitsNode(result checked) bool {
	stages := sets.New[string]()
	for _, finding := range result.Report.Findings {
		if isError(finding) {
			stages.Insert(finding.Code.Stage())
		}
	}
	if !stages.Delete("quota").Equal(sets.New("schedule")) {
		return false
	}
	return slices.ContainsFunc(result.Snapshot.Nodes(), func(info *framework.NodeInfo) bool {
		return info.Node().Spec.Unschedulable || slices.ContainsFunc(info.Node().Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
		})
	})
}

// recall makes the proposal of a waiting operation again.
func (s *Waiters) recall(ctx context.Context, e *line.Entry) (p *proposal, sub subject, err error) {
	p = &proposal{entry: e}
	if _, p.op, err = s.Waiting(ctx, e.Operation); err != nil {
		return nil, sub, err
	}
	r, last, stored, err := s.Helm.Current(ctx, e.Ref)
	if errors.Is(err, helmsync.ErrUnreadable) && p.op.Kind != instance.Resume {
		return nil, sub, line.ErrOvertaken
	} else if err != nil && !errors.Is(err, helmsync.ErrUnreadable) {
		return nil, sub, err
	}
	follows, err := s.Lines.Table.Request(ctx, e.Operation, &p.pinned)
	if err != nil {
		return nil, sub, err
	}
	if err := unchanged(r, p.op.Kind, follows, stored); err != nil {
		return nil, sub, err
	}
	p.record, p.op.State = r, instance.Queued
	if err := errors.Join(s.Operations.Read(ctx, e.Operation, "origins", &p.origins), s.Operations.Read(ctx, e.Operation, "input", &p.input)); err != nil {
		return nil, sub, err
	}
	sub = subject{verb: release.Resume, rollbackTo: p.op.From}
	if p.op.Kind != instance.Resume {
		sub, err = s.pinnedSubject(ctx, p, last)
	}
	sub.asker, sub.noFix = lineAsker+e.Workspace, true
	return p, sub, err
}

// unchanged is nil if the release still is the one against which the operation was reviewed.
func unchanged(r instance.Record, kind instance.Kind, follows string, stored access.HelmRecords) error {
	if r.OperationID != follows || stored.Installed() == (kind == instance.Install) || kind == instance.Upgrade && helmsync.Blocked(r, stored) != nil {
		return line.ErrOvertaken
	}
	return nil
}

// pinnedSubject asks no registry. The preset's values are those that were reviewed, but it must still be on offer.
func (s *Waiters) pinnedSubject(ctx context.Context, p *proposal, last *instance.OperationRecord) (subject, error) {
	content := p.op.Content
	base, err := s.checker.base(ctx, p.record, last)
	if err != nil {
		return subject{}, err
	}
	archive := &catalog.Archive{Chart: content.Chart, Version: content.Version, Digest: content.Digest, Data: p.input.Archive}
	sub, err := deploying(archive, instance.DeployRequest{ValuesYAML: p.pinned.ValuesYAML, Values: p.pinned.Values, Options: instance.Options{Accept: p.pinned.Accept}}, base)
	if err != nil || content.Preset == "" {
		return sub, err
	}
	_, err = s.Catalog.Preset(ctx, p.record.Workspace, content.Chart, content.Preset)
	return sub.withPreset(content.Preset, p.pinned.PresetYAML), noLonger(err)
}

// noLonger ends a wait for an error that would refuse its request today.
func noLonger(err error) error {
	if errors.Is(err, fault.Invalid) || errors.Is(err, fault.NotFound) {
		return operation.Refusef("it was not started, because %s", err)
	}
	return err
}
