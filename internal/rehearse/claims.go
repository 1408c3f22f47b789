package rehearse

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/volume"
)

// claims follows the PersistentVolumeClaims that were there before a release, to tell which lose their data.
type claims struct {
	*play
	history  history
	existing []*unstructured.Unstructured
	// before are the release's workloads, and the StatefulSets that its operators made, as the release found them.
	before []volume.Workload
	losses []cause.Cause
}

// survey must come before anything is applied.
func (c *claims) survey(p *play, h history) {
	c.play, c.history = p, h
	namespaces := sets.New(c.Namespace)
	for _, object := range c.history.manifest {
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
		c.controllers.SetProtected(cause.RefTo(claim), c.Options.KeepClaims)
	}
	for _, object := range slices.Concat(c.history.manifest, c.history.leftovers) {
		if resolved := c.api.Resolve(object).Object; resolved != nil {
			c.before = append(c.before, volume.WorkloadOf(c.liveOr(resolved)))
		}
	}
	for _, set := range c.api.List(volume.StatefulSet, c.Namespace) {
		if len(set.GetOwnerReferences()) > 0 && c.Name != "" && c.lookup(set).ReleaseOf(set) == c.Name {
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
		if c.controllers.Err() != nil || !volume.HoldsData(claim) || c.isLost(claim) {
			continue
		}
		was, now := inNamespaceOf(claim, c.before), inNamespaceOf(claim, after)
		if how, through := c.deletion(claim, was, isDropped); through != nil && !c.spares(claim, how, through, now) {
			c.lose(how, through, claim)
		} else if through := c.lastToMount(claim.GetName(), was, now); through != nil {
			c.lose(cause.Unmounted, through, claim)
		}
	}
}

// deletion says how Helm, or Kubernetes after it, would delete the claim. It returns no object to blame if neither would.
func (c *claims) deletion(claim *unstructured.Unstructured, before []volume.Workload, isDropped func(*unstructured.Unstructured) bool) (cause.Loss, *unstructured.Unstructured) {
	if isDropped(claim) {
		return cause.ClaimDropped, claim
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
			return cause.ScaledDown, set.Unstructured
		}
	}
	if i := slices.IndexFunc(owners, isDropped); i >= 0 {
		return cause.OwnerDropped, owners[i]
	}
	return 0, nil
}

// spares is true where Berth's server keeps what Helm would delete: a claim that asks to be kept, that
// the release still needs, or that came with a revision which failed.
func (c *claims) spares(claim *unstructured.Unstructured, how cause.Loss, through *unstructured.Unstructured, after []volume.Workload) bool {
	needs := func(w volume.Workload) bool { return w.Needs(claim.GetName()) }
	ran := slices.ContainsFunc(c.history.lastRan, func(object *unstructured.Unstructured) bool {
		return cause.RefTo(object).Kind == cause.RefTo(through).Kind && object.GetName() == through.GetName()
	})
	return c.Options.KeepClaims && (volume.KeptByHelm(claim) || how != cause.ScaledDown && (!ran || slices.ContainsFunc(after, needs)))
}

// lastToMount is a workload that mounted the claim, unless one of its sort still does. A backup's CronJob does not stand in for the database.
func (c *claims) lastToMount(claim string, before, after []volume.Workload) *unstructured.Unstructured {
	isBatch := func(w volume.Workload) bool {
		kind := c.world.kinds.Of(w.Unstructured)
		return kind != nil && (kind.Finishes || kind.Deferred)
	}
	for _, old := range before {
		if old.Mounts(claim) && !slices.ContainsFunc(after, func(w volume.Workload) bool { return w.Mounts(claim) && (isBatch(old) || !isBatch(w)) }) {
			return old.Unstructured
		}
	}
	return nil
}

// hookDeletes is told of each object that a hook's delete policy is about to delete.
func (c *claims) hookDeletes(hook *unstructured.Unstructured) {
	i := slices.IndexFunc(c.existing, func(claim *unstructured.Unstructured) bool { return cause.RefTo(claim) == cause.RefTo(hook) })
	if i < 0 {
		return
	}
	claim := c.existing[i]
	if volume.HoldsData(claim) {
		if c.Options.KeepClaims && (c.history.installs() || volume.KeptByHelm(claim)) {
			return // A release of the same name finds its data again.
		}
		c.lose(cause.HookDeleted, hook, claim)
	}
	c.controllers.SetProtected(cause.RefTo(claim), false)
}

// lose blames the fields that are usual for the way of the loss, unless it is given others.
func (c *claims) lose(how cause.Loss, through, claim *unstructured.Unstructured, fields ...string) {
	if fields == nil {
		fields = lossFields[how]
	}
	if c.isLost(claim) {
		return
	}
	i := slices.IndexFunc(c.losses, func(loss cause.Cause) bool { return lost(loss).How == how && loss.Object == cause.RefTo(through) })
	if i < 0 {
		i, c.losses = len(c.losses), append(c.losses, cause.Cause{Rule: cause.ClaimsLost{}, Effect: cause.Degrades, Object: cause.RefTo(through), Fields: fields})
	}
	c.losses[i].Rule = cause.ClaimsLost{How: how, Claims: append(lost(c.losses[i]).Claims, claim)}
}

var lossFields = map[cause.Loss][]string{
	cause.HookDeleted: {hookField},
	cause.ScaledDown:  {"spec.replicas", "spec.persistentVolumeClaimRetentionPolicy.whenScaled"},
}

func lost(loss cause.Cause) cause.ClaimsLost { return loss.Rule.(cause.ClaimsLost) }

func (c *claims) isLost(claim *unstructured.Unstructured) bool {
	return slices.ContainsFunc(c.losses, func(loss cause.Cause) bool { return slices.Contains(lost(loss).Claims, claim) })
}

// conclude reports the losses, and deletes what Berth's server deletes only once the release has come up.
func (c *claims) conclude() {
	for _, gone := range c.controllers.Discarded() {
		i := slices.IndexFunc(c.existing, func(claim *unstructured.Unstructured) bool { return cause.RefTo(claim) == gone.Claim })
		// Berth's server keeps a claim that the next pod of its name mounts.
		if i >= 0 && volume.HoldsData(c.existing[i]) && (!c.Options.KeepClaims || gone.How == cause.ScaledDown && !volume.KeptByHelm(c.existing[i])) {
			c.lose(gone.How, gone.By, c.existing[i], gone.Fields...)
		}
	}
	c.report(c.losses...)
	for _, loss := range c.losses {
		if how := lost(loss).How; how == cause.Unmounted || how == cause.HookDeleted || how == cause.GroupReplaced {
			continue
		}
		for _, claim := range lost(loss).Claims {
			ref := cause.RefTo(claim)
			c.controllers.SetProtected(ref, false)
			c.controllers.Delete(ref)
			c.removed = append(c.removed, ref)
		}
	}
}

// carried are the claims with data that the release goes on to state or to mount.
func (c *claims) carried() (carried []*unstructured.Unstructured) {
	if len(c.existing) == 0 {
		return nil
	}
	objects := c.resolvable(c.Rendered()...)
	isStated := oneOf(objects)
	var workloads []volume.Workload
	for _, object := range objects {
		workloads = append(workloads, volume.WorkloadOf(object))
	}
	for _, claim := range c.existing {
		mounts := func(w volume.Workload) bool { return w.Mounts(claim.GetName()) }
		if c.controllers.Err() == nil && volume.HoldsData(claim) && !c.isLost(claim) && (isStated(claim) || slices.ContainsFunc(inNamespaceOf(claim, workloads), mounts)) {
			carried = append(carried, claim)
		}
	}
	return carried
}

func inNamespaceOf(claim *unstructured.Unstructured, workloads []volume.Workload) []volume.Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w volume.Workload) bool { return w.GetNamespace() != claim.GetNamespace() })
}

// oneOf tells whether an object, which may be nil, has the kind and the name of one of these.
func oneOf(objects []*unstructured.Unstructured) func(*unstructured.Unstructured) bool {
	ids := sets.New[cause.Ref]()
	for _, object := range objects {
		ids.Insert(cause.RefTo(object))
	}
	return func(object *unstructured.Unstructured) bool { return object != nil && ids.Has(cause.RefTo(object)) }
}
