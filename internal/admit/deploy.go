package admit

import (
	"context"
	"errors"
	"strings"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
)

// Deployments accepts installs, upgrades and rollbacks.
type Deployments struct{ *acceptor }

// Install checks a chart and, if it would run, accepts the operation that installs it. key is an optional Idempotency-Key.
func (s *Deployments) Install(ctx context.Context, workspace, key string, request instance.DeployRequest) (instance.Instance, error) {
	audit.Note(ctx, "name", request.Name)
	ref := instance.Ref{Workspace: workspace, Name: request.Name}
	repeat := keyOf(ctx, key, instance.Install, ref, request)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		r, err := instance.NewRecord(ctx, s.Access.Workspaces, ref, request.Cluster)
		if err != nil {
			return instance.Instance{}, err
		}
		if err := s.nameIsFree(ctx, r); err != nil {
			return instance.Instance{}, err
		}
		return s.deploy(ctx, r, instance.Install, repeat, request, &instance.OperationRecord{})
	})
}

// Upgrade is Install for an instance that exists. The request's values replace the earlier ones.
func (s *Deployments) Upgrade(ctx context.Context, ref instance.Ref, key string, request instance.DeployRequest) (instance.Instance, error) {
	if request.Name != "" && request.Name != ref.Name {
		return instance.Instance{}, fault.Invalid.Fieldf("name", "instance %s cannot be renamed", ref.Name)
	}
	repeat := keyOf(ctx, key, instance.Upgrade, ref, request)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		r, last, err := s.Helm.Idle(ctx, ref)
		if err != nil {
			return instance.Instance{}, err
		}
		if err := staysOn(r, request.Cluster); err != nil {
			return instance.Instance{}, err
		}
		current, err := s.checker.base(ctx, r, last)
		if err != nil {
			return instance.Instance{}, err
		}
		kind := instance.Upgrade
		if r.Revision == 0 || r.Status == instance.Uninstalled {
			kind = instance.Install
		}
		return s.deploy(ctx, r, kind, repeat, request, current)
	})
}

func (s *Deployments) deploy(ctx context.Context, r instance.Record, kind instance.Kind, key requestKey, request instance.DeployRequest, current *instance.OperationRecord) (instance.Instance, error) {
	p, err := propose(ctx, r, kind, key, request.Options)
	if err != nil {
		return instance.Instance{}, err
	}
	if p.expiry, err = s.nextExpiry(ctx, r, request.Lifetime); err != nil {
		return instance.Instance{}, err
	}
	if current.ID != "" {
		p.replaces = &current.Content
	}
	if err := s.allowWait(ctx, p, request.WaitOptions, pinned{ValuesYAML: request.ValuesYAML, Values: request.Values, Lifetime: request.Lifetime}); err != nil {
		return instance.Instance{}, err
	}
	sub, err := s.checker.subjectOf(ctx, r.Workspace, instance.CheckRequest{DeployRequest: request}, current)
	if err != nil {
		return instance.Instance{}, err
	}
	p.pinned.PresetYAML = sub.presetYAML
	return s.checkAndAccept(ctx, p, sub, func(result checked) {
		p.op.Content = instance.Content{Chart: sub.archive.Chart, Version: sub.archive.Version, Digest: sub.archive.Digest, Preset: sub.preset, Values: result.stack.Stored()}
		if len(request.Values) == 0 {
			p.op.Content.ValuesYAML = request.ValuesYAML
		}
		p.origins, p.input = instance.OriginsOf(result.Values), instance.Input{Archive: sub.archive.Data, Values: result.stack.ForHelm()}
	})
}

func (s *Deployments) nameIsFree(ctx context.Context, r instance.Record) error {
	// The cluster is asked first: an instance that Berth has just made is then not taken for someone else's release.
	stored, clusterErr := s.Access.HelmRecords(ctx, r.Workspace, r.Cluster, r.Name)
	switch _, err := s.Instances.Find(ctx, r.Ref()); {
	case err == nil:
		return r.Ref().Taken()
	case !errors.Is(err, fault.NotFound):
		return err
	case clusterErr == nil && stored.Installed():
		return fault.Conflict.Fieldf("name", "namespace %s already has a Helm release named %s, made outside Berth: an owner can adopt it", r.Namespace, r.Name)
	}
	return clusterErr
}

func staysOn(r instance.Record, cluster string) error {
	if cluster != "" && cluster != r.Cluster {
		return fault.Invalid.Fieldf("cluster", "instance %s is on cluster %s, and cannot move", r.Name, r.Cluster)
	}
	return nil
}

func inRegistry(chart string) bool { return strings.Contains(chart, "/") }
