package release

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

func (h hooks) allSucceeded() bool {
	return !slices.ContainsFunc(h.due, func(hook *v1.Hook) bool { return hook.LastRun.Phase != v1.HookPhaseSucceeded })
}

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
