package apiserver

import (
	"context"
	"crypto/sha256"
	"encoding/json"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/lru"
)

type definitionStrategy interface {
	strategy
	rest.ResetFieldsStrategy
}

// cachedValidation spares repeated checks the compiling of every CEL rule in a chart's definitions.
// It keeps only digests, so nothing passes from one tenant to another.
type cachedValidation struct {
	definitionStrategy
	valid *lru.Cache
}

func withCachedValidation(inner definitionStrategy) strategy {
	return cachedValidation{inner, lru.New(1024)}
}

func (r cachedValidation) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	crd := object.(*apiextensions.CustomResourceDefinition)
	digest := sha256.New()
	err := json.NewEncoder(digest).Encode([]any{gates.current.Load().minor, crd.Name, crd.Labels, crd.Annotations, crd.Finalizers, crd.OwnerReferences, crd.Spec})
	id := string(digest.Sum(nil))
	if _, known := r.valid.Get(id); known {
		return nil
	}
	errs := r.definitionStrategy.Validate(ctx, object)
	if len(errs) == 0 && err == nil {
		r.valid.Add(id, nil)
	}
	return errs
}

// establish does what the real server's controllers do within moments of storing a definition.
func establish(object runtime.Object) {
	crd, ok := object.(*extensionsv1.CustomResourceDefinition)
	if !ok {
		return
	}
	crd.Status.AcceptedNames = crd.Spec.Names
	for _, condition := range []extensionsv1.CustomResourceDefinitionConditionType{extensionsv1.NamesAccepted, extensionsv1.Established} {
		apihelpers.SetCRDCondition(crd, extensionsv1.CustomResourceDefinitionCondition{Type: condition, Status: extensionsv1.ConditionTrue})
	}
}
