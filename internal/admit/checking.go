package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/line"
	"github.com/berth-sh/berth/internal/price"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/wording"
)

// Checker rehearses requests on their clusters.
type Checker struct {
	Config
	durations *prometheus.HistogramVec
}

// checked is a check's result, with the values that it was made with.
type checked struct {
	*check.Result
	stack values.Stack
	// line is nil for a check without its cluster.
	line *line.View
}

// Check tells whether an install would run, or an upgrade if the instance exists. It changes nothing.
func (s *Checker) Check(ctx context.Context, workspace string, request instance.CheckRequest) (*report.Report, error) {
	if !s.Turns.of(authz.CallerOf(ctx).Name).Allow() {
		return nil, errTooMany
	}
	if err := knownCodes(request.Accept); err != nil {
		return nil, err
	}
	r, current, err := s.existingOrNew(ctx, instance.Ref{Workspace: workspace, Name: request.Name}, request.Cluster)
	if err != nil {
		return nil, err
	}
	sub, err := s.subjectOf(ctx, workspace, request, current)
	if err != nil {
		return nil, err
	}
	flight, err := s.Holds.Others(ctx, r)
	if err != nil {
		return nil, err
	}
	result, err := s.checkFromWatches(ctx, r, sub, flight)
	// Only a cluster that is away leaves a question open. Berth's own load is no answer at all.
	if fault.KindOf(err) == fault.Unavailable {
		result, err = s.checkWithoutCluster(ctx, r, sub, err)
	}
	if err != nil {
		return nil, err
	}
	if fix := result.Report.Fix; fix != nil {
		fix.Edits = values.Edits(result.stack.Stored(), fix.Values)
	}
	return result.Report, nil
}

func (s *Checker) existingOrNew(ctx context.Context, ref instance.Ref, cluster string) (instance.Record, *instance.OperationRecord, error) {
	r, op, err := s.Instances.Latest(ctx, ref)
	switch {
	case errors.Is(err, fault.NotFound):
		r, err = instance.NewRecord(ctx, s.Access.Workspaces, ref, cluster)
		return r, &instance.OperationRecord{}, err
	case err != nil:
		return r, nil, err
	}
	current, err := s.base(ctx, r, op)
	return r, current, cmp.Or(err, staysOn(r, cluster))
}

// checkOnCluster reads the namespace afresh, as a check that decides on an operation must.
func (s *Checker) checkOnCluster(ctx context.Context, r instance.Record, sub subject, flight *hold.InFlight) (checked, error) {
	watcher, tenant, err := s.connect(ctx, r)
	if err != nil {
		return checked{}, err
	}
	source, err := watcher.For(tenant)
	if err != nil {
		return checked{}, err
	}
	return s.runCheck(ctx, r, sub, requestOn(flight, source, tenant))
}

// checkFromWatches may see the namespace as it was a moment ago, but never says "fails" on that alone.
func (s *Checker) checkFromWatches(ctx context.Context, r instance.Record, sub subject, flight *hold.InFlight) (checked, error) {
	watcher, tenant, err := s.connect(ctx, r)
	if err != nil {
		return checked{}, err
	}
	source, err := watcher.Follow(tenant, r.Namespace)
	if err != nil {
		return checked{}, err
	}
	result, err := s.runCheck(ctx, r, sub, requestOn(flight, source, tenant))
	if err != nil || result.Report.Verdict != report.Fails {
		return result, err
	}
	if current, err := source.Current(ctx); current || err != nil {
		return result, cluster.Failure(r.Cluster, err)
	}
	return s.checkOnCluster(ctx, r, sub, flight)
}

func (s *Checker) connect(ctx context.Context, r instance.Record) (_ *snapshot.Watcher, tenant *rest.Config, _ error) {
	place, err := s.Access.Locate(ctx, r.Workspace, r.Cluster, access.TokenLifetime)
	if err != nil {
		return nil, nil, err
	}
	watcher, err := s.Caches.Watcher(ctx, r.Cluster)
	return watcher, place.Impatient(), err
}

func requestOn(f *hold.InFlight, source snapshot.Source, tenant *rest.Config) check.Request {
	return check.Request{Cluster: namedSource{Source: source, name: f.Cluster}, Identity: tenant, InFlight: f}
}

// checkWithoutCluster still tells what is wrong with the chart and the values.
func (s *Checker) checkWithoutCluster(ctx context.Context, r instance.Record, sub subject, why error) (checked, error) {
	result, err := s.runCheck(ctx, r, sub, check.Request{Cluster: snapshot.Empty()})
	if err == nil {
		result.Report.Unchecked = nil
		result.Report.Skip(report.Unchecked{What: "everything that depends on cluster " + r.Cluster, Why: why.Error(), Code: report.UncheckedCluster})
	}
	return result, err
}

func (s *Checker) runCheck(ctx context.Context, r instance.Record, sub subject, request check.Request) (checked, error) {
	ctx, leave, err := s.Turns.Enter(ctx, cmp.Or(sub.asker, authz.CallerOf(ctx).Name)+" on "+r.Cluster)
	if err != nil {
		return checked{}, err
	}
	defer leave()
	ctx, cancel := context.WithTimeoutCause(ctx, s.CheckTime, fault.Busy.Errorf("the check did not end within %s", wording.Duration(s.CheckTime)))
	defer cancel()

	start := time.Now()
	if request.Kinds, err = s.Access.Descriptions.Kinds(ctx); err != nil {
		return checked{}, err
	}
	request.Release, request.Namespace, request.Reuse, request.Options = r.Name, r.Namespace, release.ValuesPolicy, sub.verb.Options()
	request.Values, request.Findings, request.RollbackTo = sub.values, sub.findings, sub.rollbackTo
	request.Resume, request.Stopped, request.NoFix = sub.verb == release.Resume, r.ResumeTo > 0, sub.noFix
	var waiting *line.View
	if request.InFlight != nil {
		waiting = s.Lines.For(r.Cluster)
		request.Line = waiting
	}
	// Without its cluster, a check sees neither the pull secrets nor what the nodes hold.
	if request.Identity != nil {
		request.Images = s.Images
	}
	if sub.archive != nil {
		request.Chart = s.Renders.Acquire(r.Workspace, render.Source{Archive: sub.archive.Data})
		defer request.Chart.Close()
		// The check reports a chart that does not load.
		if chart, err := request.Chart.Chart(ctx); err == nil {
			request.Values = request.Values.WithNamespace(chart.Defaults, r.Namespace)
		}
	}
	result, err := check.Run(ctx, request)
	if kube.FromCluster(err) && context.Cause(ctx) == nil {
		return checked{}, cluster.Failure(r.Cluster, err)
	}
	if err != nil {
		return checked{}, fmt.Errorf("check %s: %w", r.Name, cmp.Or(context.Cause(ctx), err))
	}
	if flight, onCluster := request.InFlight.(*hold.InFlight); onCluster {
		if err := s.checkHosts(ctx, r, result, flight); err != nil {
			return checked{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	if sub.earlier != nil && result.Values.Values != nil {
		result.Report.Add(result.Values.Forgotten(sub.earlier.Revision, sub.earlier.Content.Values)...)
	}
	if request.Identity != nil {
		prices, err := price.Store{DB: s.DB}.Get(ctx, r.Cluster)
		if err != nil {
			return checked{}, cmp.Or(context.Cause(ctx), err)
		}
		result.Report.Cost = prices.Estimate(result)
	}
	wording.Reword(result.Report)
	result.Report.Basis = basisOf(r, sub).String()
	s.durations.WithLabelValues(string(result.Report.Verdict)).Observe(time.Since(start).Seconds())
	return checked{Result: result, stack: request.Values, line: waiting}, nil
}

// namedSource makes a failure to read the cluster an error that the caller may see.
type namedSource struct {
	snapshot.Source
	name string
}

func (n namedSource) Read(ctx context.Context, namespace string) (*snapshot.Snapshot, error) {
	s, err := n.named(n.Source.Read(ctx, namespace))
	if err == nil && !s.Knows(snapshot.Pod, namespace) {
		// Every dry run would be refused too, and the chart blamed for it.
		return nil, fault.Unavailable.Errorf("cluster %s refuses the workspace's own account: its API server is still starting, or the binding awaits its repair", n.name)
	}
	return s, err
}

func (n namedSource) Extend(ctx context.Context, base *snapshot.Snapshot, namespace string, objects []*unstructured.Unstructured) (*snapshot.Snapshot, error) {
	return n.named(n.Source.Extend(ctx, base, namespace, objects))
}

func (n namedSource) named(s *snapshot.Snapshot, err error) (*snapshot.Snapshot, error) {
	if err != nil {
		return nil, cluster.Failure(n.name, err)
	}
	return s, nil
}
