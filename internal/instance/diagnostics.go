package instance

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/report"
)

// Diagnose shows an instance as it runs, as the caller may see it. It reads with the tenant's credentials.
func (s *Instances) Diagnose(ctx context.Context, ref Ref) (*diagnose.Diagnostics, error) {
	r, op, err := s.latest(ctx, ref)
	if err != nil {
		return nil, err
	}
	running, err := s.running(ctx, r)
	if err != nil {
		return nil, err
	}
	found, err := running.Diagnose(ctx)
	if err != nil {
		return nil, cluster.Failure(r.Cluster, err)
	}
	if op.revision == found.Revision {
		s.cite(ctx, authz.CallerOf(ctx).Name+" on "+r.Cluster, running, op, found.Report.Findings)
	}
	if !seesValues(ctx) {
		hideFromViewer(found)
	}
	return found, nil
}

// Logs opens an instance's logs, with the tenant's credentials.
func (s *Instances) Logs(ctx context.Context, ref Ref, options diagnose.LogOptions) (*diagnose.Logs, error) {
	r, err := s.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	running, err := s.running(ctx, r)
	if err != nil {
		return nil, err
	}
	logs, err := running.Logs(ctx, options)
	return logs, cluster.Failure(r.Cluster, err)
}

func (s *Instances) running(ctx context.Context, r record) (*diagnose.Release, error) {
	place, err := s.locate(ctx, r, tokenLifetime)
	if err != nil {
		return nil, err
	}
	return s.openRelease(ctx, place, r.Name)
}

// cite points findings at the values of op, and at where each was set. A diagnosis stands without that, so nothing here fails it.
// Its renders count against the checks that asker may run at once.
func (s *Instances) cite(ctx context.Context, asker string, running *diagnose.Release, op *operation, findings []report.Finding) {
	if !diagnose.Traceable(findings) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	ctx, leave, err := s.enterCheck(ctx, asker)
	if err != nil {
		return
	}
	defer leave()

	var archive []byte
	if pulled, err := s.Catalog.Pull(ctx, op.content.Chart, op.content.Version); err == nil && pulled.Digest == op.content.Digest {
		archive = pulled.Data
	}
	running.Cite(ctx, findings, archive)

	var origins []EffectiveValue
	if s.readColumn(ctx, op.ID, "origins", &origins) == nil {
		for _, finding := range findings {
			locateValues(finding.Values, origins)
		}
	}
}

func locateValues(cited []report.Value, origins []EffectiveValue) {
	for i, value := range cited {
		if j := slices.IndexFunc(origins, func(origin EffectiveValue) bool { return origin.Path == value.Path }); j >= 0 {
			cited[i].Layer, cited[i].Line, cited[i].Column = origins[j].Layer, origins[j].Line, origins[j].Column
		}
	}
}

// hideFromViewer leaves names, counts and states.
func hideFromViewer(d *diagnose.Diagnostics) {
	d.Report = *reportForViewer(&d.Report)
	switch d.Report.Verdict {
	case report.Fails:
		d.Summary = d.Report.Findings[0].Message
	case report.Unknown:
		d.Summary = "not every workload is ready"
	case report.Runs:
	}
	for i := range d.Events {
		d.Events[i].Message = ""
	}
	for _, pod := range d.Pods {
		for i := range pod.Containers {
			pod.Containers[i].Image = ""
		}
	}
}
