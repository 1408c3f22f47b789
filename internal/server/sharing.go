package server

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/capacity"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workspace"
)

type byResource = map[corev1.ResourceName]float64

// figures are cards by workspace or by namespace, and by resource.
type figures map[string]byResource

func (f figures) add(whose string, name corev1.ResourceName, cards float64) {
	if f[whose] == nil {
		f[whose] = byResource{}
	}
	f[whose][name] += cards
}

// tenantsOn gathers what each workspace is granted of a cluster's accelerators, what it leaves idle and what it waits for. It asks no cluster.
func (s *Server) tenantsOn(ctx context.Context, cluster string, state *snapshot.Snapshot, bindings []workspace.Binding) ([]capacity.Tenant, error) {
	readings, err := s.Instances.Idle.Cards(ctx, cluster)
	if err != nil {
		return nil, err
	}
	wants, err := s.Instances.Lines.Accelerators(ctx, cluster)
	if err != nil {
		return nil, err
	}
	measured, idle, inLine := figures{}, figures{}, figures{}
	for workspace, wanted := range wants {
		for name, cards := range wanted {
			inLine.add(workspace, corev1.ResourceName(name), cards)
		}
	}
	for _, reading := range readings {
		measured.add(reading.Workspace, corev1.ResourceName(reading.Resource), reading.Held-reading.Unmeasured)
		idle.add(reading.Workspace, corev1.ResourceName(reading.Resource), reading.Idle)
	}
	cards := accelerator.Read(state)
	queued, tenants := s.queuedOn(cluster, cards), make([]capacity.Tenant, len(bindings))
	for i, binding := range bindings {
		tenants[i] = grantedTo(binding, cards)
		tenants[i].Measured, tenants[i].Idle = measured[binding.Workspace], idle[binding.Workspace]
		tenants[i].InLine, tenants[i].InQueues = inLine[binding.Workspace], queued[binding.Namespace]
	}
	return tenants, nil
}

func grantedTo(b workspace.Binding, cards *accelerator.Inventory) capacity.Tenant {
	t := capacity.Tenant{Workspace: b.Workspace, Namespace: b.Namespace, Guaranteed: byResource{}, Ceiling: byResource{}, Unlimited: sets.New[corev1.ResourceName]()}
	counted := func(key string) (corev1.ResourceName, bool) {
		name, counts := grant.CountedBy(workspace.QuotaKey(key))
		return cards.ResourceOf(name), counts && grant.IsCard(name)
	}
	fill := func(into byResource, amounts workspace.Amounts) {
		for key, text := range amounts {
			amount, err := resource.ParseQuantity(text)
			if name, counts := counted(key); counts && err == nil {
				into[name] = max(into[name], amount.AsApproximateFloat64())
			}
		}
	}
	fill(t.Guaranteed, b.Guaranteed)
	fill(t.Ceiling, b.Quota)
	for _, key := range b.Grants.Unlimited {
		name, _ := counted(key)
		t.Unlimited.Insert(name)
	}
	return t
}

// queuedOn is by namespace.
func (s *Server) queuedOn(cluster string, cards *accelerator.Inventory) figures {
	queued := figures{}
	for _, request := range s.Instances.Health.Queued(cluster) {
		for _, like := range request.Pods {
			for _, amount := range cards.FirstChoice(like.Pod).Times(float64(like.Count)) {
				queued.add(request.Namespace, amount.Resource, amount.Cards)
			}
		}
	}
	return queued
}
