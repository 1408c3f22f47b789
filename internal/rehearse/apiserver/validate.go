package apiserver

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// validate runs the kind's registry strategy, which also prepares the object for storage.
func (r *request) validate() bool {
	if r.kind.strategy == nil {
		return true
	}
	errs, refusals := r.allocate(r.object, r.old)
	for _, refusal := range refusals {
		r.add(refusal)
	}
	if len(errs) == 0 && len(refusals) > 0 {
		return false
	}
	if len(errs) == 0 && r.old == nil {
		errs = r.validateCreate(r.object)
	} else if len(errs) == 0 {
		errs = r.validateUpdate()
	}
	switch {
	case len(errs) == 0:
		r.noteWarnings()
		r.kind.strategy.Canonicalize(r.object)
	case r.old != nil:
		r.explainUpdate(errs)
	default:
		r.explainInvalid(r.explainInjected(errs))
	}
	return len(errs) == 0
}

// validateCreate and validateUpdate are rest.BeforeCreate and rest.BeforeUpdate, with the errors left apart.
func (r *request) validateCreate(object runtime.Object) field.ErrorList {
	ctx := r.context(nil)
	r.kind.strategy.PrepareForCreate(ctx, object)
	return rest.ValidateCreate(ctx, object, r.kind.strategy)
}

func (r *request) validateUpdate() field.ErrorList {
	ctx, meta, old := r.context(nil), metaOf(r.object), metaOf(r.old)
	meta.SetGeneration(old.GetGeneration())
	r.kind.strategy.PrepareForUpdate(ctx, r.object, r.old)
	meta.SetUID(old.GetUID())
	meta.SetCreationTimestamp(old.GetCreationTimestamp())
	meta.SetDeletionTimestamp(old.GetDeletionTimestamp())
	meta.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	return rest.ValidateUpdate(ctx, r.object, r.old, r.kind.strategy)
}

// noteWarnings passes on what the real server would send to Helm in Warning headers.
func (r *request) noteWarnings() {
	if r.manifest == nil || r.kind.gvk.GroupKind() == snapshot.CRD {
		return
	}
	var texts []string
	if r.old == nil {
		texts = r.kind.strategy.WarningsOnCreate(r.context(nil), r.object)
	} else {
		texts = r.kind.strategy.WarningsOnUpdate(r.context(nil), r.object, r.old)
	}
	for _, text := range texts {
		path, _, _ := strings.Cut(text, ": ")
		if slices.ContainsFunc(r.Causes, func(c cause.Cause) bool { return slices.Contains(c.Fields, path) }) {
			continue
		}
		c := cause.Cause{Rule: cause.ServerWarning, Effect: cause.Informs, Detail: clip(text)}
		if valueAt(r.manifest.Object, path) != nil {
			c.Fields, c.Container = []string{path}, containerAt(r.manifest, path)
		}
		r.add(c)
	}
}
