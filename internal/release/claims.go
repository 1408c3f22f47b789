package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/volume"
)

// claims keeps Helm and Kubernetes from deleting a release's PersistentVolumeClaims, whatever the check foresaw.
// Once the operation has succeeded, it deletes those that the request names, and marks the rest that are left over as kept.
type claims struct {
	*attempt
	volume.Reader
	// ctx outlasts an abort, so that what has succeeded is settled all the same. The lease still ends it.
	ctx context.Context
	// withData names the namespace's claims that held data when the attempt began, but for those that the operation's hooks have made.
	// While it is nil, any may.
	withData sets.Set[string]
	// passwords names the Secrets that stay although no revision holds them any more, since kept data may need them.
	passwords sets.Set[string]
}

// guard comes before anything is applied or deleted. For an uninstall, next is nil.
func (c *claims) guard(next *v1.Release) error {
	found, err := c.Read(c.ctx)
	if err != nil {
		return fmt.Errorf("list the namespace's volumes: %w", err)
	}
	c.withData = sets.New(volume.Names(slices.DeleteFunc(slices.Clone(found.Claims), func(claim *unstructured.Unstructured) bool {
		return !volume.HoldsData(claim) || slices.Contains(c.Wait.HookClaims, claim.GetUID())
	}))...)
	if len(found.Claims) == 0 {
		return nil
	}
	var upcoming kube.ResourceList
	if next != nil {
		upcoming = c.build(next.Manifest)
	}
	own, workloads := c.ownAmong(found, c.before...), slices.Concat(found.Workloads, workloadsOf(upcoming))
	for _, claim := range own {
		if err := c.protect(claim, workloads); err != nil {
			return fmt.Errorf("protect the data of PersistentVolumeClaim %s: %w", claim.GetName(), err)
		}
	}
	if c.DeleteVolumes {
		return nil
	}
	return c.keepPasswords(upcoming, c.withData.HasAny(volume.Names(own)...))
}

func workloadsOf(objects kube.ResourceList) (workloads []volume.Workload) {
	for _, info := range objects {
		workloads = append(workloads, volume.WorkloadOf(info.Object.(*unstructured.Unstructured)))
	}
	return workloads
}

// protect names the claim's release while its StatefulSet still tells it, and pins a claim that has or may get an owner.
func (c *claims) protect(claim *unstructured.Unstructured, workloads []volume.Workload) error {
	var pins []metav1.OwnerReference
	collects := func(w volume.Workload) bool {
		return w.Makes(claim.GetName()) && (w.Deletes("whenScaled") || w.Deletes("whenDeleted"))
	}
	if len(claim.GetOwnerReferences()) > 0 || slices.ContainsFunc(workloads, collects) {
		namespace, err := c.Client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).Get(c.ctx, c.Namespace, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pins = append(pins, volume.Pin(namespace))
	}
	return c.change(claim, func(claim *unstructured.Unstructured) {
		if !slices.ContainsFunc(claim.GetOwnerReferences(), volume.IsPin) && len(pins) > 0 {
			claim.SetOwnerReferences(append(claim.GetOwnerReferences(), pins...))
		}
	})
}

// mustKeep reports whether an object that Helm is about to delete must stay. A hook's claim cannot wait for
// the end of the operation, since the hook makes it again.
func (c *claims) mustKeep(info *resource.Info) bool {
	switch kindOf(info) {
	case volume.Secret:
		return c.passwords.Has(info.Name)
	case volume.Claim:
		isHook := info.Object.(*unstructured.Unstructured).GetAnnotations()[v1.HookAnnotation] != ""
		return !isHook || c.withData == nil || c.withData.Has(info.Name) && !c.mayDelete(info.Name)
	}
	return false
}

func (c *claims) withoutKept(objects kube.ResourceList) kube.ResourceList {
	return objects.Filter(func(info *resource.Info) bool { return !c.mustKeep(info) })
}

func (c *claims) mayDelete(name string) bool {
	return c.DeleteVolumes || slices.Contains(c.DeleteClaims, name)
}

// settle follows a success, and can be repeated. After an uninstall, current is nil.
func (c *claims) settle(current *v1.Release) error {
	found, err := c.Read(c.ctx)
	if err != nil {
		return err
	}
	revisions, stated := c.before, sets.New[string]()
	if current != nil && len(found.Claims) > 0 {
		revisions, stated = append(slices.Clip(revisions), current), c.claimsIn(current.Manifest).Union(c.hookClaims(current))
	}
	var deleted []string
	for _, claim := range c.ownAmong(found, revisions...) {
		switch name := claim.GetName(); {
		case stated.Has(name) || c.inUse(found, claim):
			err = errors.Join(err, c.change(claim, func(claim *unstructured.Unstructured) { unpin(claim, found.Lookup) }))
		case c.mayDelete(name) || !volume.HoldsData(claim):
			deleted, err = append(deleted, name), errors.Join(err, c.delete(claim))
		default:
			err = errors.Join(err, c.change(claim, c.markKept))
		}
	}
	if err != nil || !c.DeleteVolumes {
		return err
	}
	return c.finishDeleting(deleted)
}

// finishDeleting waits, so that the quota is free when the instance is gone.
func (c *claims) finishDeleting(names []string) error {
	// A post-delete hook's pod would hold the claims that it mounted.
	if err := errors.Join(c.removeHookPods(), c.DeletePasswords(c.ctx, c.Name)); err != nil {
		return err
	}
	var leaving []diagnose.Leaving
	for _, name := range names {
		leaving = append(leaving, diagnose.Leaving{Resource: volume.ClaimResource, Kind: volume.Claim.Kind, Namespace: c.Namespace, Name: name})
	}
	return c.awaitRemaining(leaving)
}

func (c *claims) inUse(found volume.Namespace, claim *unstructured.Unstructured) bool {
	_, used := found.User(claim.GetName())
	set, made := found.Maker(claim.GetName())
	if made && found.Stays(set.Unstructured) {
		// A stop takes away every replica, and none of its claims that were in use.
		return used || c.Verb == Stop && claim.GetAnnotations()[volume.KeptAnnotation] == ""
	}
	return used || slices.ContainsFunc(claim.GetOwnerReferences(), found.Holds)
}

// ownAmong picks the release's claims. Only the revisions tell whose a hook's is.
func (c *claims) ownAmong(found volume.Namespace, revisions ...*v1.Release) []*unstructured.Unstructured {
	if len(found.Claims) == 0 {
		return nil
	}
	hooks := c.hookClaims(revisions...)
	return slices.DeleteFunc(slices.Clone(found.Claims), func(claim *unstructured.Unstructured) bool {
		release := found.ReleaseOfClaim(claim)
		isHook := release == "" && hooks.Has(claim.GetName()) && claim.GetAnnotations()[v1.HookAnnotation] != ""
		return release != c.Name && !isHook
	})
}

func (c *claims) hookClaims(revisions ...*v1.Release) sets.Set[string] {
	names := sets.New[string]()
	for _, revision := range revisions {
		for _, hook := range revision.Hooks {
			if hook.Kind == volume.Claim.Kind {
				names.Insert(hook.Name)
			}
		}
	}
	return names
}

func (c *claims) claimsIn(manifest string) sets.Set[string] {
	names := sets.New[string]()
	for _, info := range c.build(manifest) {
		if kindOf(info) == volume.Claim {
			names.Insert(info.Name)
		}
	}
	return names
}
