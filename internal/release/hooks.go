package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/report"
)

// hooks runs a revision's hooks for one event, by Helm's rules. Helm itself would start again from the first in every attempt.
// Here each hook's last run in the record says how far it has got: Unknown is about to be created, and Running has been.
type hooks struct {
	*attempt
	revision *v1.Release
	event    v1.HookEvent
	// due are in the order in which they run.
	due []*v1.Hook
}

// hookEvents are those before and after a revision is applied, by its status.
var hookEvents = map[common.Status]struct{ pre, post v1.HookEvent }{
	common.StatusPendingInstall:  {v1.HookPreInstall, v1.HookPostInstall},
	common.StatusPendingUpgrade:  {v1.HookPreUpgrade, v1.HookPostUpgrade},
	common.StatusPendingRollback: {v1.HookPreRollback, v1.HookPostRollback},
}

func (a *attempt) hooksFor(revision *v1.Release, event v1.HookEvent) hooks {
	h := hooks{attempt: a, revision: revision, event: event}
	for _, hook := range revision.Hooks {
		if slices.Contains(hook.Events, event) && !a.SkipHooks && !a.Verb.Options().NoHooks {
			h.due = append(h.due, hook)
		}
	}
	slices.SortStableFunc(h.due, func(a, b *v1.Hook) int { return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name)) })
	return h
}

// nextHooks are those that a pending revision runs now, or ran last.
func (a *attempt) nextHooks(pending *v1.Release) hooks {
	if isApplied(pending) {
		return a.hooksFor(pending, hookEvents[pending.Info.Status].post)
	}
	return a.hooksFor(pending, hookEvents[pending.Info.Status].pre)
}

func (h hooks) started() bool { return len(h.due) > 0 && h.due[0].LastRun.Phase != "" }

// forget clears the runs of other operations and events. The caller stores the revision.
func (h hooks) forget() {
	for _, hook := range h.due {
		hook.LastRun = v1.HookExecution{}
	}
}

// run goes on from where an earlier attempt has stopped.
func (h hooks) run() error {
	for _, hook := range h.due {
		if err := h.runOne(hook); errors.Is(err, errParked) {
			return err
		} else if err != nil {
			h.giveUp()
			return fmt.Errorf("the %s hook %s %s failed: %w", h.event, hook.Kind, hook.Name, err)
		}
	}
	var deleted kube.ResourceList
	for _, hook := range slices.Backward(h.due) {
		objects, err := h.deleteOn(v1.HookSucceeded, hook)
		if err != nil {
			return err
		}
		deleted = append(deleted, objects...)
	}
	return h.awaitDeleted(deleted)
}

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
	_, err = h.cluster.Interface.Create(objects, kube.ClientCreateOptionServerSideApply(h.Verb == Uninstall || serverSide(h.revision), false))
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

// giveUp fails the hook that is under way, and honours the delete policies. The operation has a cause already, so errors add nothing.
func (h hooks) giveUp() {
	for _, hook := range h.due {
		switch hook.LastRun.Phase {
		case "":
		case v1.HookPhaseSucceeded:
			_, _ = h.deleteOn(v1.HookSucceeded, hook)
		default:
			hook.LastRun.CompletedAt = time.Now()
			_ = h.enter(hook, v1.HookPhaseFailed)
			_, _ = h.deleteOn(v1.HookFailed, hook)
		}
	}
}

// deleteOn deletes a hook's objects if it has the policy, and returns them. Like Helm, it spares a CustomResourceDefinition.
func (h hooks) deleteOn(policy v1.HookDeletePolicy, hook *v1.Hook) (kube.ResourceList, error) {
	applies := slices.Contains(hook.DeletePolicies, policy) || len(hook.DeletePolicies) == 0 && policy == v1.HookBeforeHookCreation
	if !applies || hook.Kind == "CustomResourceDefinition" {
		return nil, nil
	}
	objects := h.build(hook.Manifest)
	_, errs := h.cluster.Delete(objects, metav1.DeletePropagationBackground)
	return objects, errors.Join(errs...)
}
