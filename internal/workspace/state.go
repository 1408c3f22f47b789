package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/limits"
	"github.com/berth-sh/berth/internal/wording"
)

const stateTimeout = 5 * time.Second

// BindingState is a binding beside what its cluster says now. Its quota has a zero for each accelerator that was not granted.
type BindingState struct {
	Binding
	Used     Amounts          `json:"used" doc:"By quota key. It lacks a key that Kubernetes does not count, and all if the cluster does not answer"`
	Defaults Bounds           `json:"defaults" doc:"What a container without resources is given: the limits' defaults, and Berth's where the quota needs some"`
	Warnings []BindingWarning `json:"warnings" doc:"In a list of bindings, only those about amounts"`
}

// BindingWarning is something that Kubernetes accepts, and that will refuse pods or defeats the binding's rules.
type BindingWarning struct {
	Field       string `json:"field" doc:"Such as quota.requests.cpu, limits.container.max.cpu or grants.taints"`
	Message     string `json:"message"`
	CommandLine string `json:"commandLine,omitempty" doc:"How to follow its advice in a terminal"`
}

// State returns a binding with its use. A cluster that does not answer is its problem, not an error, and is not waited for again.
func (w *Workspaces) State(ctx context.Context, workspace, clusterName string) (BindingState, error) {
	b, err := w.Binding(ctx, workspace, clusterName)
	if err != nil {
		return BindingState{}, err
	}
	return w.reviewed(ctx, b), nil
}

// States lists a workspace's bindings by cluster, asking the clusters side by side.
func (w *Workspaces) States(ctx context.Context, workspace string, page db.Page) (db.List[BindingState], error) {
	bindings, err := w.bindings(ctx, `b.workspace = $1 AND b.cluster > $2`, workspace, page.After)
	states := make([]BindingState, min(len(bindings), page.Fetch()))
	var group sync.WaitGroup
	for i := range states {
		group.Go(func() { states[i] = w.stateOf(ctx, bindings[i]) })
	}
	group.Wait()
	return db.Cut(page, states, func(s BindingState) string { return s.Cluster }), err
}

func (w *Workspaces) stateOf(ctx context.Context, b Binding) BindingState {
	var used corev1.ResourceList
	var offered offer
	var err error
	if b.UnreachableSince == nil {
		used, offered, err = w.used(ctx, b)
	}
	if err != nil {
		b.Problem = fault.Describe(err)
	}
	quota := b.resourceQuota(metav1.ObjectMeta{}, offered)
	state := BindingState{Binding: b, Used: amountsOf(used), Warnings: slices.Concat(overdrawn(quota.Spec.Hard, used), b.slips(), b.countedTwice(offered), b.aboveCluster(offered), b.aboutQueue(offered))}
	state.Quota, state.Warnings = b.quotaOn(offered), append([]BindingWarning{}, state.Warnings...)
	if limitRange, err := b.limitRange(metav1.ObjectMeta{}); err == nil {
		container := limitRange.Spec.Limits[0]
		state.Defaults = Bounds{DefaultLimit: amountsOf(container.Default), DefaultRequest: amountsOf(container.DefaultRequest)}
		for _, found := range limits.Contradictions(limitRange, quota) {
			state.Warnings = append(state.Warnings, BindingWarning{Field: limitField(found.Field), Message: found.Message})
		}
	}
	return state
}

func (w *Workspaces) used(ctx context.Context, b Binding) (corev1.ResourceList, offer, error) {
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	client, err := w.admin(ctx, b.Cluster)
	if err != nil {
		return nil, offer{}, err
	}
	offered, err := w.recentOffer(ctx, b.Cluster, client)
	if err != nil {
		return nil, offered, cluster.Failure(b.Cluster, err)
	}
	quota, err := client.CoreV1().ResourceQuotas(b.Namespace).Get(ctx, policyName, metav1.GetOptions{})
	if err != nil {
		return nil, offered, cluster.Failure(b.Cluster, unlessGone(err))
	}
	return quota.Status.Used, offered, nil
}

func overdrawn(hard, used corev1.ResourceList) (warnings []BindingWarning) {
	for _, key := range slices.Sorted(maps.Keys(hard)) {
		if limit, use := hard[key], used[key]; use.Cmp(limit) > 0 {
			warnings = append(warnings, BindingWarning{Field: "quota." + string(key),
				Message: fmt.Sprintf("the quota of %s for %s is below the %s in use: what runs stays, but nothing that needs it can start or restart",
					wording.Quantity(key, limit), wording.QuotaNoun(string(key)), wording.Quantity(key, use))})
		}
	}
	return warnings
}

func amountsOf(list corev1.ResourceList) Amounts {
	amounts := Amounts{}
	for name, amount := range list {
		amounts[string(name)] = wording.Quantity(name, amount)
	}
	return amounts
}
