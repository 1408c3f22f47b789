package apiserver

import (
	"cmp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/berth-sh/berth/internal/cause"
)

// ApplyOptions describe a server-side apply.
type ApplyOptions struct {
	Manager string
	// Force takes over the fields that other managers own.
	Force bool
	// UpgradeClientSide first counts the manager's client-side updates as applied, as Helm does when a release changes its method.
	UpgradeClientSide bool
	// Previous is the manifest that the manager sent last, or nil. It tells which
	// fields are the manager's when the snapshot leaves managedFields out.
	Previous *unstructured.Unstructured
}

// Apply creates or updates an object by server-side apply, with strict field validation.
func (s *Server) Apply(manifest *unstructured.Unstructured, options ApplyOptions) Result {
	return s.send(manifest, func(r *request) *entry {
		decoded := r.decode(r.manifest, cause.Blocks)
		if decoded == nil || !r.checkApplicable() {
			return nil
		}
		if live := r.live(); live != nil {
			return r.update(r.merge(live, options), live)
		}
		// Applied to nothing, a manifest gives itself, so field management can be left out.
		if r.kind.custom != nil {
			decoded = r.kind.custom.asApplied(r.manifest)
		}
		created := r.create(decoded)
		if created != nil {
			created.applied, created.appliedBy = r.manifest, options.Manager
		}
		return created
	})
}

func (r *request) checkApplicable() bool {
	if r.at.name == "" {
		r.add(cause.Cause{Rule: cause.ApplyWithoutName, Fields: []string{"metadata.name"}})
	}
	if r.manifest.GetManagedFields() != nil {
		r.add(cause.Cause{Rule: cause.ApplyWithManagedFields, Fields: []string{"metadata.managedFields"}})
	}
	live := r.live()
	if uid := r.manifest.GetUID(); uid != "" && (live == nil || live.meta().GetUID() != uid) {
		r.add(cause.Cause{Rule: cause.ApplyWithOtherUID, Fields: []string{"metadata.uid"}})
	}
	if version := r.manifest.GetResourceVersion(); version != "" && live != nil && live.meta().GetResourceVersion() != version {
		r.add(cause.Cause{Rule: cause.ApplyWithOtherVersion, Fields: []string{"metadata.resourceVersion"}})
	}
	r.checkListKeys()
	return !r.Refused()
}

// unknownManager owns what differs from the previous manifest, when a snapshot does not say who set it.
const unknownManager = "unknown"

// merge applies the manifest to the live object, and returns nil if that is refused.
func (r *request) merge(live *entry, options ApplyOptions) runtime.Object {
	manager, current, err := r.managed(live, options)
	if err != nil {
		r.reject(cause.RequestRejected, err)
		return nil
	}
	merged, err := manager.Apply(current.DeepCopyObject(), r.manifest.DeepCopy(), options.Manager, options.Force)
	if apierrors.IsConflict(err) {
		r.explainConflicts(err, live)
		// Forcing shows what else the change would meet.
		merged, err = manager.Apply(current, r.manifest.DeepCopy(), options.Manager, true)
	}
	if err == nil {
		merged, err = r.kind.toVersioned(merged)
	}
	if err != nil {
		r.reject(cause.RequestRejected, err)
		return nil
	}
	return merged
}

// managed returns a copy of the live object with the best managedFields that can be had.
func (r *request) managed(live *entry, options ApplyOptions) (*managedfields.FieldManager, runtime.Object, error) {
	manager, err := r.kind.fieldManager()
	if err != nil {
		return nil, nil, err
	}
	current, err := r.stored(live)
	if err != nil {
		return nil, nil, err
	}
	if options.UpgradeClientSide {
		if err := csaupgrade.UpgradeManagedFields(current, sets.New(options.Manager), options.Manager); err != nil {
			return nil, nil, err
		}
	}
	if live.applied != nil {
		first, err := r.appliedToNothing(live.applied, live.appliedBy)
		if err != nil {
			return nil, nil, err
		}
		metaOf(current).SetManagedFields(metaOf(first).GetManagedFields())
	}
	if len(metaOf(current).GetManagedFields()) > 0 || options.Previous == nil {
		return manager, current, nil
	}
	// A previous manifest that no longer applies tells nothing, and the manager's own fallback takes over.
	if applied, err := r.appliedToNothing(options.Previous, options.Manager); err == nil {
		current = manager.UpdateNoErrors(applied, current, unknownManager)
	}
	return manager, current, nil
}

// appliedToNothing is the object that an earlier manifest made, perhaps in another version, with its managedFields.
func (r *request) appliedToNothing(manifest *unstructured.Unstructured, managerName string) (runtime.Object, error) {
	k, manifest := cmp.Or(r.Server.kind(manifest.GroupVersionKind()), r.kind), manifest.DeepCopy()
	manifest.SetGroupVersionKind(k.gvk)
	manager, err := k.fieldManager()
	if err != nil {
		return nil, err
	}
	return manager.Apply(k.empty(), manifest, managerName, true)
}
