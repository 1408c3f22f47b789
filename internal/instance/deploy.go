package instance

import (
	"context"
	"errors"
	"slices"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/fault"
)

// Install checks a chart and, if it would run, accepts the operation that installs it. key is an optional Idempotency-Key.
func (s *Instances) Install(ctx context.Context, workspace, key string, request DeployRequest) (Instance, error) {
	audit.Note(ctx, "name", request.Name)
	ref := Ref{Workspace: workspace, Name: request.Name}
	repeat := keyOf(ctx, key, Install, ref, request)
	return s.once(ctx, repeat, func() (Instance, error) {
		r, err := s.newRecord(ctx, ref, request.Cluster)
		if err != nil {
			return Instance{}, err
		}
		if err := s.nameIsFree(ctx, r); err != nil {
			return Instance{}, err
		}
		return s.deploy(ctx, r, Install, repeat, request, &operation{})
	})
}

// Upgrade is Install for an instance that exists. The request's values replace the earlier ones.
func (s *Instances) Upgrade(ctx context.Context, ref Ref, key string, request DeployRequest) (Instance, error) {
	if request.Name != "" && request.Name != ref.Name {
		return Instance{}, fault.Invalid.Fieldf("name", "instance %s cannot be renamed", ref.Name)
	}
	repeat := keyOf(ctx, key, Upgrade, ref, request)
	return s.once(ctx, repeat, func() (Instance, error) {
		r, last, err := s.idle(ctx, ref)
		if err != nil {
			return Instance{}, err
		}
		if err := r.staysOn(request.Cluster); err != nil {
			return Instance{}, err
		}
		current, err := s.base(ctx, r, last)
		if err != nil {
			return Instance{}, err
		}
		kind := Upgrade
		if r.Revision == 0 {
			kind = Install
		}
		return s.deploy(ctx, r, kind, repeat, request, current)
	})
}

// base is what an upgrade keeps where it says nothing: as in Helm, the last revision that ran, if any did.
func (s *Instances) base(ctx context.Context, r record, last *operation) (*operation, error) {
	if last.State != Unsuccessful {
		return last, nil
	}
	made, err := s.revisions(ctx, r)
	if i := slices.IndexFunc(made, (*operation).succeeded); i >= 0 {
		last = made[i]
	}
	return last, err
}

func (s *Instances) deploy(ctx context.Context, r record, kind Kind, key requestKey, request DeployRequest, current *operation) (Instance, error) {
	p, err := propose(ctx, r, kind, key, request.Options)
	if err != nil {
		return Instance{}, err
	}
	if p.expiry, err = s.nextExpiry(ctx, r, request.Lifetime); err != nil {
		return Instance{}, err
	}
	sub, err := s.subjectOf(ctx, r.Workspace, CheckRequest{DeployRequest: request}, current)
	if err != nil {
		return Instance{}, err
	}
	return s.checkAndAccept(ctx, p, sub, func(result checked) {
		p.op.content = content{Chart: sub.archive.Chart, Version: sub.archive.Version, Digest: sub.archive.Digest, Preset: sub.preset, Values: result.stack.Stored()}
		if len(request.Values) == 0 {
			p.op.content.ValuesYAML = request.ValuesYAML
		}
		p.origins, p.input = originsOf(result.Values), input{Archive: sub.archive.Data, Values: result.stack.ForHelm()}
	})
}

func (s *Instances) newRecord(ctx context.Context, ref Ref, cluster string) (record, error) {
	if chartutil.ValidateReleaseName(ref.Name) != nil {
		return record{}, fault.Invalid.Fieldf("name", "%.80q is not a valid name: use up to 53 lower-case letters, digits, dashes and dots, and begin and end with a letter or digit", ref.Name)
	}
	binding, err := s.Workspaces.Binding(ctx, ref.Workspace, cluster)
	summary := InstanceSummary{Name: ref.Name, Workspace: ref.Workspace, Cluster: binding.Cluster, Namespace: binding.Namespace}
	return record{InstanceSummary: summary}, blame("cluster", err)
}

func (s *Instances) nameIsFree(ctx context.Context, r record) error {
	// The cluster is asked first: an instance that Berth has just made is then not taken for someone else's release.
	stored, clusterErr := s.helmRecords(ctx, r)
	switch _, err := s.find(ctx, r.ref()); {
	case err == nil:
		return r.ref().taken()
	case !errors.Is(err, fault.NotFound):
		return err
	case clusterErr == nil && len(stored.History) > 0:
		return fault.Conflict.Fieldf("name", "namespace %s already has a Helm release named %s, made outside Berth: an owner can adopt it", r.Namespace, r.Name)
	}
	return clusterErr
}

func (r record) staysOn(cluster string) error {
	if cluster != "" && cluster != r.Cluster {
		return fault.Invalid.Fieldf("cluster", "instance %s is on cluster %s, and cannot move", r.Name, r.Cluster)
	}
	return nil
}

func inRegistry(chart string) bool { return strings.Contains(chart, "/") }
