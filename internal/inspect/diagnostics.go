package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

const onlyWaits = "its install waits in line for room, and has applied nothing"

// Diagnose shows an instance as it runs, as the caller may see it. It reads with the tenant's credentials.
func (s *Inspector) Diagnose(ctx context.Context, ref instance.Ref) (*diagnose.Diagnostics, error) {
	r, op, err := s.Instances.Latest(ctx, ref)
	if err != nil {
		return nil, err
	}
	running, err := s.running(ctx, r)
	if err != nil {
		return nil, err
	}
	if interruption, known := s.Interruption(r.InstanceSummary); known {
		running.SetInterruption(interruption)
	}
	found, err := running.Diagnose(ctx)
	if errors.Is(err, fault.NotFound) && r.Waiting != "" {
		found = diagnose.Unrecorded(string(r.Status))
		found.Summary = onlyWaits
		found.Report.Unchecked[0].Why = found.Summary
		return found, nil
	}
	if errors.Is(err, fault.NotFound) && r.Busy() {
		// An install has yet to write its record, or an uninstall has just deleted it.
		return diagnose.Unrecorded(string(r.Status)), nil
	}
	if err != nil {
		return nil, cluster.Failure(r.Cluster, err)
	}
	if op.Revision == found.Revision {
		s.Cite(ctx, authz.CallerOf(ctx).Name+" on "+r.Cluster, running, op, found.Report.Findings)
	}
	if !instance.SeesValues(ctx) {
		instance.HideFromViewer(found)
	}
	return found, nil
}

// Logs opens an instance's logs, with the tenant's credentials.
func (s *Inspector) Logs(ctx context.Context, ref instance.Ref, options diagnose.LogOptions) (*diagnose.Logs, error) {
	r, err := s.Instances.Find(ctx, ref)
	if err != nil {
		return nil, err
	}
	running, err := s.running(ctx, r)
	if err != nil {
		return nil, err
	}
	logs, err := running.Logs(ctx, options)
	if errors.Is(err, fault.NotFound) && r.Waiting == instance.Install {
		return nil, fault.NotFound.Errorf("%s has no logs yet: %s", r.Name, onlyWaits)
	}
	return logs, cluster.Failure(r.Cluster, err)
}

func (s *Inspector) running(ctx context.Context, r instance.Record) (*diagnose.Release, error) {
	place, err := s.Access.Locate(ctx, r.Workspace, r.Cluster, access.TokenLifetime)
	if err != nil {
		return nil, err
	}
	running, err := s.Access.OpenRelease(ctx, place, r.Name)
	if err == nil {
		running.SetStopped(r.Action == instance.Stop || r.ResumeTo > 0 && !r.Busy())
	}
	return running, err
}

// Cite points findings at the values of op, and at where each was set. A diagnosis stands without that, so nothing here fails it.
// Its renders count against the checks that asker may run at once.
func (s *Inspector) Cite(ctx context.Context, asker string, running *diagnose.Release, op *instance.OperationRecord, findings []report.Finding) {
	if !diagnose.Traceable(findings) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, access.AnswerTime)
	defer cancel()
	ctx, leave, err := s.Turn(ctx, asker)
	if err != nil {
		return
	}
	defer leave()

	var archive []byte
	if pulled, err := s.Catalog.Pull(ctx, op.Content.Chart, op.Content.Version); err == nil && pulled.Digest == op.Content.Digest {
		archive = pulled.Data
	}
	running.Cite(ctx, findings, archive)

	var origins []instance.EffectiveValue
	if s.Operations.Read(ctx, op.ID, "origins", &origins) == nil {
		for _, finding := range findings {
			locateValues(finding.Values, origins)
		}
	}
}

func locateValues(cited []report.Value, origins []instance.EffectiveValue) {
	for i, value := range cited {
		if j := slices.IndexFunc(origins, func(origin instance.EffectiveValue) bool { return origin.Path == value.Path }); j >= 0 {
			cited[i].Layer, cited[i].Line, cited[i].Column = origins[j].Layer, origins[j].Line, origins[j].Column
		}
	}
}
