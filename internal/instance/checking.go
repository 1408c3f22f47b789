package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
)

const warmRenderers = 32

// checkTime is a variable for the sake of tests.
var checkTime = 2 * time.Minute

// checked is a check's result, with the values that it was made with.
type checked struct {
	*check.Result
	stack values.Stack
}

// Check tells whether an install would run, or an upgrade if the instance exists. It changes nothing.
func (s *Instances) Check(ctx context.Context, workspace string, request CheckRequest) (*report.Report, error) {
	if !s.limits.of(authz.CallerOf(ctx).Name).Allow() {
		return nil, errTooMany
	}
	if err := knownCodes(request.Accept); err != nil {
		return nil, err
	}
	r, current, err := s.existingOrNew(ctx, Ref{Workspace: workspace, Name: request.Name}, request.Cluster)
	if err != nil {
		return nil, err
	}
	sub, err := s.subjectOf(ctx, workspace, request, current)
	if err != nil {
		return nil, err
	}
	flight, err := s.othersInFlight(ctx, r)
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
	return result.Report, nil
}

func (s *Instances) existingOrNew(ctx context.Context, ref Ref, cluster string) (record, *operation, error) {
	r, op, err := s.latest(ctx, ref)
	switch {
	case errors.Is(err, fault.NotFound):
		r, err = s.newRecord(ctx, ref, cluster)
		return r, &operation{}, err
	case err != nil:
		return r, nil, err
	}
	current, err := s.base(ctx, r, op)
	return r, current, cmp.Or(err, r.staysOn(cluster))
}

// checkOnCluster reads the namespace afresh, as a check that decides on an operation must.
func (s *Instances) checkOnCluster(ctx context.Context, r record, sub subject, flight *inFlight) (checked, error) {
	watcher, tenant, err := s.access(ctx, r)
	if err != nil {
		return checked{}, err
	}
	source, err := watcher.For(tenant)
	if err != nil {
		return checked{}, err
	}
	return s.runCheck(ctx, r, sub, flight.request(source, tenant))
}

// checkFromWatches may see the namespace as it was a moment ago, but never says "fails" on that alone.
func (s *Instances) checkFromWatches(ctx context.Context, r record, sub subject, flight *inFlight) (checked, error) {
	watcher, tenant, err := s.access(ctx, r)
	if err != nil {
		return checked{}, err
	}
	source, err := watcher.Follow(tenant, r.Namespace)
	if err != nil {
		return checked{}, err
	}
	result, err := s.runCheck(ctx, r, sub, flight.request(source, tenant))
	if err != nil || result.Report.Verdict != report.Fails {
		return result, err
	}
	if current, err := source.Current(ctx); current || err != nil {
		return result, cluster.Failure(r.Cluster, err)
	}
	return s.checkOnCluster(ctx, r, sub, flight)
}

func (s *Instances) access(ctx context.Context, r record) (_ *snapshot.Watcher, tenant *rest.Config, _ error) {
	place, err := s.locate(ctx, r, tokenLifetime)
	if err != nil {
		return nil, nil, err
	}
	watcher, err := s.watcher(ctx, r.Cluster)
	return watcher, place.impatient(), err
}

func (f *inFlight) request(source snapshot.Source, tenant *rest.Config) check.Request {
	return check.Request{Cluster: namedSource{Source: source, name: f.cluster}, Identity: tenant, InFlight: f.deployments}
}

// checkWithoutCluster still tells what is wrong with the chart and the values.
func (s *Instances) checkWithoutCluster(ctx context.Context, r record, sub subject, why error) (checked, error) {
	result, err := s.runCheck(ctx, r, sub, check.Request{Cluster: snapshot.Empty()})
	if err == nil {
		result.Report.Unchecked = nil
		result.Report.Skip(report.Unchecked{What: "everything that depends on cluster " + r.Cluster, Why: why.Error()})
	}
	return result, err
}

func (s *Instances) runCheck(ctx context.Context, r record, sub subject, request check.Request) (checked, error) {
	ctx, leave, err := s.enterCheck(ctx, authz.CallerOf(ctx).Name+" on "+r.Cluster)
	if err != nil {
		return checked{}, err
	}
	defer leave()
	ctx, cancel := context.WithTimeoutCause(ctx, checkTime, fault.Busy.Errorf("the check did not end within %s", checkTime))
	defer cancel()

	start := time.Now()
	if request.Kinds, err = s.Descriptions.Kinds(ctx); err != nil {
		return checked{}, err
	}
	request.Release, request.Namespace, request.Reuse, request.Options = r.Name, r.Namespace, release.ValuesPolicy, sub.verb.Options()
	request.Values, request.Findings, request.RollbackTo = sub.values, sub.findings, sub.rollbackTo
	if sub.archive != nil {
		request.Chart = s.renderers.Acquire(r.Workspace, render.Source{Archive: sub.archive.Data})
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
	if request.Identity != nil {
		if err := s.checkHosts(ctx, r, result, request.InFlight); err != nil {
			return checked{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	if sub.earlier != nil && result.Values.Values != nil {
		result.Report.Add(result.Values.Forgotten(sub.earlier.revision, sub.earlier.content.Values)...)
	}
	s.metrics.checks.WithLabelValues(string(result.Report.Verdict)).Observe(time.Since(start).Seconds())
	return checked{Result: result, stack: request.Values}, nil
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
