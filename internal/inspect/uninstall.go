package inspect

import (
	"context"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
)

// uninstall foretells what becomes of a namespace's claims when a release goes, by the rules of the worker that settles them.
type uninstall struct {
	volume.Namespace
	name  string
	kinds []*workload.Kind
	// hooks are the release's. Helm does not mark them, so only its revisions tell.
	hooks sets.Set[report.Object]
}

// foretellUninstall opens the revisions only if a hook has a part in some claim.
func foretellUninstall(ctx context.Context, found volume.Namespace, records access.HelmRecords, name string) (uninstall, error) {
	u := uninstall{Namespace: found, name: name, kinds: records.Place.Kinds, hooks: sets.New[report.Object]()}
	if !slices.ContainsFunc(found.Claims, u.involvesHook) {
		return u, nil
	}
	for _, revision := range records.History {
		stored, err := records.Open(ctx, revision)
		if err != nil {
			return u, err
		}
		for _, hook := range stored.Hooks {
			u.hooks.Insert(report.Object{Kind: hook.Kind, Name: hook.Name})
		}
	}
	return u, nil
}

// fate is "" if the release has no part in the claim.
func (u uninstall) fate(claim *unstructured.Unstructured) string {
	users, owner := u.users(claim), u.ReleaseOfClaim(claim)
	own := owner == u.name || owner == "" && u.isOwnHook(claim)
	mounts := slices.ContainsFunc(users, func(user *unstructured.Unstructured) bool { return u.ReleaseOf(user) == u.name })
	switch {
	case claim.GetDeletionTimestamp() != nil, !own && !mounts:
		return ""
	case !own, slices.ContainsFunc(users, u.outlasts), slices.ContainsFunc(claim.GetOwnerReferences(), u.ownerOutlasts):
		return instance.FateShared
	case !volume.HoldsData(claim):
		return instance.FateDeleted
	}
	return instance.FateKept
}

func (u uninstall) users(claim *unstructured.Unstructured) (users []*unstructured.Unstructured) {
	for _, w := range u.Workloads {
		if w.Needs(claim.GetName()) && !w.Finished() && u.Stays(w.Unstructured) {
			users = append(users, w.Unstructured)
		}
	}
	return users
}

// outlasts is true of an object that is sure to be there after the uninstall.
// An owner that cannot be read may be the release's, so no promise rests on what it owns.
func (u uninstall) outlasts(object *unstructured.Unstructured) bool {
	chain := append(u.Owners(object), object)
	if slices.ContainsFunc(chain, func(link *unstructured.Unstructured) bool { return link.GetUID() == "" }) {
		return false
	}
	removed := u.ReleaseOf(object) == u.name || slices.ContainsFunc(chain, u.isRemovedHook)
	// What an operator makes may have the policy too, but goes with its owner all the same.
	kept := slices.ContainsFunc(chain, func(link *unstructured.Unstructured) bool {
		return volume.KeptByHelm(link) && len(link.GetOwnerReferences()) == 0
	})
	return !removed || kept
}

func (u uninstall) ownerOutlasts(ref metav1.OwnerReference) bool {
	return u.Holds(ref) && u.outlasts(u.Lookup(ref))
}

func (u uninstall) involvesHook(claim *unstructured.Unstructured) bool {
	return isHook(claim) && u.ReleaseOfClaim(claim) == "" || slices.ContainsFunc(u.users(claim), isHook) || slices.ContainsFunc(u.Owners(claim), isHook)
}

func (u uninstall) isOwnHook(object *unstructured.Unstructured) bool {
	return isHook(object) && u.hooks.Has(report.Object{Kind: object.GetKind(), Name: object.GetName()})
}

// isRemovedHook is true of the release's hooks that run once. Those of other kinds stay.
func (u uninstall) isRemovedHook(object *unstructured.Unstructured) bool {
	return u.isOwnHook(object) && slices.ContainsFunc(u.kinds, func(kind *workload.Kind) bool { return kind.RunsOnce && kind.Kind == object.GetKind() })
}

func isHook(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[release.HookAnnotation] != ""
}
