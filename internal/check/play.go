package check

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/dryrun"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// play rehearses an attempt and, if ask is set, sends it to the live cluster as dry runs.
func (c *checker) play(ctx context.Context, a *attempt, ask bool) error {
	if a.addFindings(tooManyPods(c.Kinds, a.release.Rendered())...); a.stopped() {
		return nil
	}
	if err := c.extend(ctx, a); err != nil {
		return err
	}
	c.learnAdmission(ctx, a)
	plan := dryrun.Plan{Release: a.release, Snapshot: a.snapshot, Kinds: c.Kinds, Upgrade: c.history.running != nil}
	if ask {
		return c.playLive(ctx, a, plan)
	}
	played, err := c.rehearse(ctx, a, c.mutations.Apply)
	if err != nil {
		return err
	}
	c.record(ctx, a, played)
	if c.live == nil {
		a.AddGap(plan.Unasked(played.Pods, cause.NoLiveCluster)...)
		a.AddGap(plan.UnaskedConstraints(played.Pods)...)
	}
	return nil
}

// extend reads the kinds that the release holds or held, beyond those that every check needs.
func (c *checker) extend(ctx context.Context, a *attempt) error {
	var objects []*unstructured.Unstructured
	for _, object := range slices.Concat(a.release.CRDs, a.release.Rendered(), c.history.storedObjects()) {
		objects = append(objects, object.Unstructured)
	}
	extended, err := c.Cluster.Extend(ctx, c.snapshot, c.Namespace, objects)
	if err != nil {
		return err
	}
	a.snapshot, err = atVersion(extended, c.KubeVersion)
	c.snapshot = a.snapshot
	return err
}

// rehearse applies each attempt to a fork of one world, whose caches they share.
func (c *checker) rehearse(ctx context.Context, a *attempt, mutate func(rehearse.Origin, *corev1.Pod)) (*rehearse.Result, error) {
	if c.world == nil {
		c.world = new(rehearse.NewWorld(a.snapshot).WithKinds(c.Kinds))
	}
	release := a.release
	release.Mutate = mutate
	played, err := c.rehearseBeside(ctx, a, release)
	if err != nil {
		return nil, err
	}
	a.foreseen = slices.Clone(played.Causes)
	return played, c.keepOrder(ctx, a, played)
}

func (c *checker) record(ctx context.Context, a *attempt, played *rehearse.Result) {
	a.rehearsed = played
	a.Add(played.Causes...)
	a.Add(c.replacedPasswords(a, played.Claims)...)
	a.AddGap(played.Gaps...)
	images := c.images.Judge(ctx, a.snapshot, played.Starts)
	a.Add(images.Causes...)
	a.AddGap(images.Gaps...)
	if len(c.history.candidates) > 0 || len(played.Restarts) > 0 {
		a.diff = &report.Diff{}
	}
}
