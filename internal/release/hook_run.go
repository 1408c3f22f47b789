package release

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/volume"
)

func (h hooks) runOne(hook *v1.Hook) error {
	switch hook.LastRun.Phase {
	case v1.HookPhaseSucceeded:
		return nil
	case v1.HookPhaseFailed:
		return errors.New("an earlier attempt saw it fail")
	}
	objects, err := h.helm.KubeClient.Build(strings.NewReader(hook.Manifest), false)
	if err == nil && hook.LastRun.Phase != v1.HookPhaseRunning {
		err = h.start(hook, objects)
	}
	if err == nil {
		err = h.awaitEnd(hook, objects)
	}
	if err != nil {
		return err
	}
	hook.LastRun.CompletedAt = time.Now()
	return h.enter(hook, v1.HookPhaseSucceeded)
}

func (h hooks) start(hook *v1.Hook, objects kube.ResourceList) (err error) {
	if h.ctx.Err() != nil {
		return context.Cause(h.ctx)
	}
	var made kube.ResourceList
	if hook.LastRun.Phase == "" {
		err = h.makeWay(hook)
	} else {
		made, err = whereLive(objects, func(live *unstructured.Unstructured) bool {
			return !live.GetCreationTimestamp().Time.Before(hook.LastRun.StartedAt.Truncate(time.Second))
		})
	}
	if objects = objects.Difference(made); err != nil || len(objects) == 0 {
		return err
	}
	return h.create(objects)
}

// create remembers the claims that are new. They hold nothing of the user's, so their delete policies need no consent.
func (h hooks) create(objects kube.ResourceList) error {
	claims := objects.Filter(func(info *resource.Info) bool { return kindOf(info) == volume.Claim })
	kept, err := whereLive(claims, func(*unstructured.Unstructured) bool { return true })
	if err == nil {
		_, err = h.cluster.Interface.Create(objects, kube.ClientCreateOptionServerSideApply(h.Verb == Uninstall || serverSide(h.revision), false))
	}
	if err == nil {
		_, err = whereLive(claims.Difference(kept), func(made *unstructured.Unstructured) bool {
			h.Wait.HookClaims = append(h.Wait.HookClaims, made.GetUID())
			return true
		})
	}
	return err
}

// makeWay removes what an earlier run has left, and notes that this one begins.
func (h hooks) makeWay(hook *v1.Hook) error {
	old, err := h.deleteOn(v1.HookBeforeHookCreation, hook)
	if err == nil {
		err = h.awaitDeleted(old)
	}
	if err != nil {
		return err
	}
	// A run counts as this revision's only if it is the later, whatever the replicas' clocks say.
	hook.LastRun.StartedAt = slices.MaxFunc([]time.Time{time.Now(), h.revision.Info.LastDeployed}, time.Time.Compare)
	return h.enter(hook, v1.HookPhaseUnknown)
}

// awaitEnd waits for a Job or a pod. Any other hook has succeeded once it exists.
func (h hooks) awaitEnd(hook *v1.Hook, objects kube.ResourceList) error {
	for _, info := range objects {
		if kind := h.kinds.Get(kindOf(info)); kind == nil || !kind.RunsOnce {
			continue
		}
		goal := diagnose.Goal{Revision: h.revision.Version, Applied: isApplied(h.revision), Hook: &report.Object{Kind: kindOf(info).Kind, Name: info.Name}}
		if info.Namespace != h.Namespace {
			goal.Hook.Namespace = info.Namespace
		}
		if h.Verb == Uninstall {
			goal.Applied, goal.Since = false, hook.LastRun.StartedAt
		}
		if err := h.enter(hook, v1.HookPhaseRunning); err != nil {
			return err
		}
		h.Wait.MayFail = h.event == v1.HookPostDelete
		if err := h.awaitGoal(RunningHook, goal); err != nil {
			return err
		}
	}
	return nil
}

func (h hooks) enter(hook *v1.Hook, phase v1.HookPhase) error {
	if hook.LastRun.Phase == phase {
		return nil
	}
	hook.LastRun.Phase = phase
	return h.records.save(h.revision)
}
