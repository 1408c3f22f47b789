package rehearse

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/volume"
)

// claims follows the PersistentVolumeClaims that were there before a deployment, to tell which lose their data.
type claims struct {
	*play
	existing []*unstructured.Unstructured
	// before are the release's workloads, and the StatefulSets that its operators made, as the deployment found them.
	before []volume.Workload
	losses []loss
}

// loss is one way in which the deployment parts the release from the data of some claims.
type loss struct {
	how    lossKind
	cause  *unstructured.Unstructured
	claims []*unstructured.Unstructured
}

type lossKind int

const (
	claimDropped lossKind = iota
	hookDeleted
	ownerDropped
	scaledDown
	// unmounted is the only kind that deletes nothing.
	unmounted
)

// survey must come before anything is applied.
func (c *claims) survey() {
	namespaces := sets.New(c.Namespace)
	for _, object := range c.manifest {
		namespaces.Insert(object.GetNamespace())
	}
	for _, namespace := range sets.List(namespaces.Delete("")) {
		c.existing = append(c.existing, c.api.List(volume.Claim, namespace)...)
	}
	c.existing = slices.DeleteFunc(c.existing, volume.IsEphemeral)
	if len(c.existing) == 0 {
		return
	}
	for _, claim := range c.existing {
		c.cluster.Spare(claim.GetNamespace(), claim.GetName(), c.Options.KeepClaims)
	}
	for _, object := range slices.Concat(c.manifest, c.leftovers) {
		if resolved := c.api.Resolve(object).Object; resolved != nil {
			c.before = append(c.before, volume.WorkloadOf(c.liveOr(resolved)))
		}
	}
	for _, set := range c.api.List(volume.StatefulSet, c.Namespace) {
		if len(set.GetOwnerReferences()) > 0 && c.Release != "" && c.lookup(set).ReleaseOf(set) == c.Release {
			c.before = append(c.before, volume.WorkloadOf(set))
		}
	}
}

func (c *claims) liveOr(object *unstructured.Unstructured) *unstructured.Unstructured {
	if live := c.live(object); live != nil {
		return live
	}
	return object
}

// lookup goes by name, since hand-written snapshots have no UIDs to match.
func (c *claims) lookup(dependent *unstructured.Unstructured) volume.Lookup {
	return func(ref metav1.OwnerReference) *unstructured.Unstructured {
		return c.api.Get(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), dependent.GetNamespace(), ref.Name)
	}
}

// judge comes once the objects are applied, and before the dropped ones are deleted.
func (c *claims) judge(dropped []*unstructured.Unstructured) {
	if len(c.existing) == 0 {
		return
	}
	isDropped := oneOf(dropped)
	var after []volume.Workload
	for _, object := range c.resolvable(c.Objects...) {
		// The live object keeps the mounts that others have added, and the manifest stands for one that was refused.
		after = append(after, volume.WorkloadOf(c.liveOr(object)), volume.WorkloadOf(object))
	}
	for _, old := range c.before {
		if live := c.live(old.Unstructured); live != nil && !isDropped(live) && !slices.ContainsFunc(c.lookup(live).Owners(live), isDropped) {
			after = append(after, volume.WorkloadOf(live))
		}
	}
	for _, claim := range c.existing {
		if c.cluster.Err() != nil || !volume.HoldsData(claim) || c.isLost(claim) {
			continue
		}
		was, now := beside(claim, c.before), beside(claim, after)
		if how, cause := c.deletion(claim, was, isDropped); cause != nil && !c.spares(claim, how, cause, now) {
			c.lose(how, cause, claim)
		} else if cause := lastToMount(claim.GetName(), was, now); cause != nil {
			c.lose(unmounted, cause, claim)
		}
	}
}

// deletion says how Helm, or Kubernetes after it, would delete the claim. The cause is nil if neither would.
func (c *claims) deletion(claim *unstructured.Unstructured, before []volume.Workload, isDropped func(*unstructured.Unstructured) bool) (lossKind, *unstructured.Unstructured) {
	if isDropped(claim) {
		return claimDropped, claim
	}
	owners := append(c.lookup(claim).Owners(claim), c.api.Get(snapshot.Namespace, "", claim.GetNamespace()))
	for _, old := range before {
		if !old.Makes(claim.GetName()) {
			continue
		}
		if old.Deletes("whenDeleted") {
			owners = append(owners, old.Unstructured)
		}
		set := volume.WorkloadOf(c.liveOr(old.Unstructured))
		if set.Deletes("whenScaled") && old.Needs(claim.GetName()) && !set.Needs(claim.GetName()) {
			return scaledDown, set.Unstructured
		}
	}
	if i := slices.IndexFunc(owners, isDropped); i >= 0 {
		return ownerDropped, owners[i]
	}
	return 0, nil
}

// spares is true where Berth's server keeps what Helm would delete: a claim that asks to be kept, that
// the release still needs, or that came with a revision which failed.
func (c *claims) spares(claim *unstructured.Unstructured, how lossKind, cause *unstructured.Unstructured, after []volume.Workload) bool {
	needs := func(w volume.Workload) bool { return w.Needs(claim.GetName()) }
	ran := slices.ContainsFunc(c.lastRan, func(object *unstructured.Unstructured) bool {
		return identify(object).kind == identify(cause).kind && object.GetName() == cause.GetName()
	})
	return c.Options.KeepClaims && (volume.KeptByHelm(claim) || how != scaledDown && (!ran || slices.ContainsFunc(after, needs)))
}

// lastToMount is a workload that mounted the claim, unless one of its sort still does. A backup's CronJob does not stand in for the database.
func lastToMount(claim string, before, after []volume.Workload) *unstructured.Unstructured {
	isBatch := func(w volume.Workload) bool { return w.GroupVersionKind().Group == "batch" }
	for _, old := range before {
		if old.Mounts(claim) && !slices.ContainsFunc(after, func(w volume.Workload) bool { return w.Mounts(claim) && (isBatch(old) || !isBatch(w)) }) {
			return old.Unstructured
		}
	}
	return nil
}

// hookDeletes is told of each object that a hook's delete policy is about to delete.
func (c *claims) hookDeletes(hook *unstructured.Unstructured) {
	i := slices.IndexFunc(c.existing, func(claim *unstructured.Unstructured) bool { return identify(claim) == identify(hook) })
	if i < 0 {
		return
	}
	claim := c.existing[i]
	if volume.HoldsData(claim) {
		if c.Options.KeepClaims && (c.installs() || volume.KeptByHelm(claim)) {
			return // A release of the same name finds its data again.
		}
		c.lose(hookDeleted, hook, claim)
	}
	c.cluster.Spare(claim.GetNamespace(), claim.GetName(), false)
}

func (c *claims) lose(how lossKind, cause, claim *unstructured.Unstructured) {
	if c.isLost(claim) {
		return
	}
	i := slices.IndexFunc(c.losses, func(l loss) bool { return l.how == how && identify(l.cause) == identify(cause) })
	if i < 0 {
		i, c.losses = len(c.losses), append(c.losses, loss{how: how, cause: cause})
	}
	c.losses[i].claims = append(c.losses[i].claims, claim)
}

func (c *claims) isLost(claim *unstructured.Unstructured) bool {
	return slices.ContainsFunc(c.losses, func(l loss) bool { return slices.Contains(l.claims, claim) })
}

// conclude reports the losses, and deletes what Berth's server deletes only once the release has come up.
func (c *claims) conclude() {
	for _, l := range c.losses {
		c.report(c.describe(l))
		if l.how == unmounted || l.how == hookDeleted {
			continue
		}
		for _, claim := range l.claims {
			c.cluster.Spare(claim.GetNamespace(), claim.GetName(), false)
			c.cluster.Delete(volume.Claim, claim.GetNamespace(), claim.GetName())
			c.removed = append(c.removed, *c.ref(claim))
		}
	}
}

// carried are the claims with data that the release goes on to state or to mount.
func (c *claims) carried() (carried []*unstructured.Unstructured) {
	if len(c.existing) == 0 {
		return nil
	}
	objects := c.resolvable(slices.Collect(c.rendered)...)
	isStated := oneOf(objects)
	var workloads []volume.Workload
	for _, object := range objects {
		workloads = append(workloads, volume.WorkloadOf(object))
	}
	for _, claim := range c.existing {
		mounts := func(w volume.Workload) bool { return w.Mounts(claim.GetName()) }
		if c.cluster.Err() == nil && volume.HoldsData(claim) && !c.isLost(claim) && (isStated(claim) || slices.ContainsFunc(beside(claim, workloads), mounts)) {
			carried = append(carried, claim)
		}
	}
	return carried
}

func beside(claim *unstructured.Unstructured, workloads []volume.Workload) []volume.Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w volume.Workload) bool { return w.GetNamespace() != claim.GetNamespace() })
}

// oneOf tells whether an object, which may be nil, has the kind and the name of one of these.
func oneOf(objects []*unstructured.Unstructured) func(*unstructured.Unstructured) bool {
	ids := sets.New[identity]()
	for _, object := range objects {
		ids.Insert(identify(object))
	}
	return func(object *unstructured.Unstructured) bool { return object != nil && ids.Has(identify(object)) }
}
