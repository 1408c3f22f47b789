package admit

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// takesHost is true of a report that no override gets past.
func takesHost(r *report.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == grant.HostCode })
}

// checkHosts adds to a check the hosts that are held elsewhere and that the cluster's record does not show yet:
// those of a moment ago, and those of operations in flight.
func (s *Checker) checkHosts(ctx context.Context, r instance.Record, result *check.Result, flight *hold.InFlight) error {
	routes := routesOf(result.Release)
	if len(routes) == 0 {
		return nil
	}
	binding, err := s.Access.Workspaces.Binding(ctx, r.Workspace, r.Cluster)
	if err != nil {
		return err
	}
	terms, own, others, err := s.Access.Workspaces.Hosts(ctx, binding)
	if err != nil {
		return err
	}
	inFlight, _, err := flight.Hosts(ctx)
	if err != nil {
		return err
	}
	for _, route := range routes {
		object := report.Object{Kind: route.GetKind(), Name: route.GetName()}
		if slices.ContainsFunc(result.Report.Findings, func(f report.Finding) bool { return f.Code == grant.HostCode && *f.Object == object }) {
			continue
		}
		for _, refusal := range terms.JudgeHosts(route.Unstructured, nil, own, slices.Concat(others, inFlight)) {
			finding := refusal.Finding(object)
			if len(terms.JudgeHosts(route.Unstructured, nil, own, others)) == 0 {
				finding.Notes = append(finding.Notes, "an operation in flight is about to create that route")
			}
			if route.File != "" {
				finding.Template = &report.Template{File: route.File}
			}
			result.Report.Add(finding)
			// The fix was tried without this in view.
			result.Report.Fix = nil
		}
	}
	return nil
}

// contestsHost is true if an operation that came during the check wants one of a release's hosts. Whether that may be is for checkHosts to say.
func contestsHost(ctx context.Context, d rehearse.Release, flight *hold.InFlight) (bool, error) {
	routes := routesOf(d)
	if len(routes) == 0 {
		return false, nil
	}
	_, newcomers, err := flight.Hosts(ctx)
	return slices.ContainsFunc(routes, func(route rehearse.Object) bool {
		return len(grant.Terms{}.JudgeHosts(route.Unstructured, nil, nil, newcomers)) > 0
	}), err
}

func hostsOf(d rehearse.Release) (hosts []string) {
	for _, route := range routesOf(d) {
		hosts = append(hosts, grant.Hosts(route.Unstructured)...)
	}
	return hosts
}

// routesOf returns copies of a deployment's objects that hold hosts. It leaves out those for
// other namespaces, which the tenant may not write and so must not be able to reserve a host with.
func routesOf(d rehearse.Release) (routes []rehearse.Object) {
	objects := slices.Clone(d.Objects)
	for _, hook := range d.Hooks {
		if !d.Options.NoHooks {
			objects = append(objects, hook.Object)
		}
	}
	for _, object := range objects {
		if len(grant.Hosts(object.Unstructured)) > 0 && slices.Contains([]string{"", d.Namespace}, object.GetNamespace()) {
			object.Unstructured = object.DeepCopy()
			object.SetNamespace(d.Namespace)
			routes = append(routes, object)
		}
	}
	return routes
}
