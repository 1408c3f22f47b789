package apiserver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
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
		decoded := r.decode(r.manifest, report.Error)
		if decoded == nil || !r.checkApplicable() {
			return nil
		}
		if live := r.live(); live != nil {
			return r.update(r.merge(live, options), live)
		}
		// Applied to nothing, a manifest gives itself, so the costly schema of field management stays unread.
		if r.kind.custom != nil {
			decoded = r.kind.custom.asApplied(r.manifest)
		}
		created := r.create(decoded)
		if created != nil {
			created.applied = r.manifest
		}
		return created
	})
}

func (r *request) checkApplicable() bool {
	if r.at.name == "" {
		r.add(report.Finding{
			Code: "api/invalid", Fields: []string{"metadata.name"},
			Message: fmt.Sprintf("a %s has no name, which server-side apply needs", r.subject.Kind),
			Help:    "set metadata.name; generateName works only with --server-side=false",
		})
	}
	if r.manifest.GetManagedFields() != nil {
		r.reject("api/invalid", errors.New("metadata.managedFields must be left out"), "metadata.managedFields")
	}
	if r.manifest.GetUID() != "" && r.live() == nil {
		r.reject("api/invalid", errors.New("metadata.uid names an object that does not exist"), "metadata.uid")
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
		r.reject("api/invalid", err)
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
		r.reject("api/invalid", err)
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
	previous := options.Previous
	if live.applied != nil {
		previous = live.applied
	}
	if len(metaOf(current).GetManagedFields()) > 0 || previous == nil {
		return manager, current, nil
	}
	// A previous manifest that no longer applies tells nothing, and the manager's own fallback takes over.
	if applied, err := manager.Apply(r.kind.empty(), previous.DeepCopy(), options.Manager, true); err == nil {
		current = manager.UpdateNoErrors(applied, current, unknownManager)
	}
	return manager, current, nil
}

func (r *request) explainConflicts(err error, live *entry) {
	switch {
	case len(live.meta().GetManagedFields()) == 0:
		if live.inSnapshot {
			r.Skip("field conflicts on "+r.subject.String(), "the snapshot has no managedFields; write it with berth snapshot, or kubectl get --show-managed-fields")
		}
		return
	case snapshot.Redacted(live.unstructured()):
		r.Skip("field conflicts on "+r.subject.String(), "the snapshot holds no Secret data")
		return
	}
	byManager := map[string][]string{}
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		for _, cause := range status.Status().Details.Causes {
			byManager[managerIn(cause)] = append(byManager[managerIn(cause)], indexedPath(r.manifest.Object, cause.Field))
		}
	}
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		fields := byManager[manager]
		slices.Sort(fields)
		f := report.Finding{
			Code: "upgrade/field-conflict", Fields: fields, Container: containerAt(r.manifest, fields[0]),
			Message: fmt.Sprintf("%s changes %s, which %s has set", r.subject, clip(strings.Join(fields, ", ")), manager),
			Help:    "pass --force-conflicts to overwrite it, or set the value that it has now",
		}
		for _, path := range fields {
			if now := valueAt(live.unstructured().Object, path); now != nil && r.show(now) != "" {
				f.Notes = append(f.Notes, fmt.Sprintf("%s is %s in the cluster", path, r.show(now)))
			}
		}
		r.add(f)
	}
}

func managerIn(cause metav1.StatusCause) string {
	text := strings.TrimPrefix(cause.Message, "conflict with ")
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		return strings.Trim(quoted, `"`)
	}
	return text
}
