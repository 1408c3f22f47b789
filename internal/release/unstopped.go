package release

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workload"
)

// switchedOff are the live objects that will be left without pods. A suspended CronJob lets the Jobs that it has started run on.
func (a *attempt) switchedOff(objects kube.ResourceList) (sets.Set[types.UID], error) {
	off, err := a.deactivated()
	if err != nil {
		return nil, err
	}
	for _, info := range objects {
		kind := a.kinds.Get(kindOf(info))
		if kind == nil || len(kind.Stop) == 0 || kind.Deferred {
			continue
		}
		live, err := liveObject(info)
		if err != nil {
			return nil, err
		}
		if live != nil && holds(live, kind.Stop) {
			off.Insert(live.GetUID())
		}
	}
	return off, nil
}

// awaitStopped returns once the pods that the stop ends are gone, and their ResourceClaims too.
func (a *attempt) awaitStopped(objects kube.ResourceList) error {
	off, err := a.switchedOff(objects)
	if err != nil {
		return err
	}
	leftBehind := func(o occupant) bool {
		return slices.ContainsFunc(objects, func(info *resource.Info) bool { return o.leftBy(a.kinds.Get(kindOf(info)), info.Name) })
	}
	// A pod that was seen to end stays awaited when its owners have gone before it.
	ending := sets.New[types.UID]()
	return wait.PollUntilContextCancel(a.ctx, 500*time.Millisecond, true, func(context.Context) (bool, error) {
		found, err := a.takeCensus()
		if err != nil {
			return false, err
		}
		awaited := ""
		for _, o := range found.occupants {
			if ending.Has(o.UID) || (o.own || a.doomed.Has(o.UID)) && (o.leaving || off.Has(o.top)) || leftBehind(o) {
				awaited, ending = "Pod "+o.Name, ending.Insert(o.UID)
			}
		}
		if awaited == "" {
			awaited, err = a.leavingClaim(found, ending.Union(a.doomed))
		}
		if awaited != "" {
			a.report(Report{Phase: Removing, Awaited: awaited})
		}
		return awaited == "", err
	})
}

// leavingClaim names a ResourceClaim that the stop has deleted, or that was made for one of the pods, if no pod needs it.
func (a *attempt) leavingClaim(found *census, pods sets.Set[types.UID]) (string, error) {
	claimResource, served := a.served(deviceClaim)
	if !served {
		return "", nil
	}
	claims, err := a.claims.List(a.ctx, claimResource)
	for _, claim := range claims {
		pod := metav1.GetControllerOf(claim)
		leaves := claim.GetDeletionTimestamp() != nil && workload.AppliedBy(claim) == a.Name || pod != nil && pods.Has(pod.UID)
		if leaves && !slices.ContainsFunc(found.occupants, func(o occupant) bool { return o.claims(claim.GetName()) || pod != nil && o.UID == pod.UID }) {
			return "ResourceClaim " + claim.GetName(), nil
		}
	}
	return "", err
}

// unstopped says what a stop has not freed, or gives "" if it has freed all.
func (a *attempt) unstopped(stopped *v1.Release) (string, error) {
	objects := a.build(stopped.Manifest)
	off, err := a.switchedOff(objects)
	if err != nil {
		return "", err
	}
	found, err := a.takeCensus()
	if err != nil {
		return "", err
	}
	running := map[string]int{}
	for _, o := range found.occupants {
		isHook := slices.ContainsFunc(stopped.Hooks, func(hook *v1.Hook) bool { return hook.Kind == o.topKind.Kind && hook.Name == o.topName })
		if (o.own || isHook) && !o.leaving && !off.Has(o.top) {
			running[o.topKind.Kind+" "+o.topName]++
		}
	}
	var parts []string
	for name, count := range running {
		if strings.HasPrefix(name, "Pod ") {
			parts = append(parts, name+" still runs")
		} else {
			parts = append(parts, fmt.Sprintf("%s still has %s", name, report.Count(count, "pod")))
		}
	}
	for _, info := range objects {
		name := kindOf(info).Kind + " " + info.Name
		if running[name] > 0 || !rehearse.MayMakePods(objectOf(info)) {
			continue
		}
		if live, err := liveObject(info); err != nil || live != nil && !off.Has(live.GetUID()) && !a.spent(live) {
			parts = append(parts, name+" may have pods, or start some")
		}
	}
	if slices.Sort(parts); len(parts) == 0 {
		return "", nil
	}
	return "the stop could not free everything: " + strings.Join(parts, "; ") + ". Uninstall the instance, or remove these with a kubeconfig", nil
}
