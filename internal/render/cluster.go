package render

import (
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/values"
)

// addCRDAPIs adds the APIs of crds/ to the cluster's, since an install applies them before it renders.
func (t *task) addCRDAPIs(crds []Object) {
	if t.Upgrade || t.SkipCRDs {
		return
	}
	for _, crd := range crds {
		text := func(steps ...any) string {
			value, _ := values.Path(steps).Get(crd.Content)
			text, _ := value.(string)
			return text
		}
		versions, _ := values.Path{"spec", "versions"}.Get(crd.Content)
		list, _ := versions.([]any)
		for i := range list {
			if served, _ := (values.Path{"spec", "versions", i, "served"}).Get(crd.Content); served == true {
				api := text("spec", "group") + "/" + text("spec", "versions", i, "name")
				t.crdAPIs = append(t.crdAPIs, api, api+"/"+text("spec", "names", "kind"))
			}
		}
	}
	t.crdAPIs = slices.DeleteFunc(t.crdAPIs, t.capabilities.APIVersions.Has)
	t.capabilities.APIVersions = slices.Concat(t.capabilities.APIVersions, t.crdAPIs)
}

// lookup asks the session once for each object. Templates may change what they get, so each gets a copy.
func (t *task) lookup(q query) (map[string]any, error) {
	if _, known := t.lookups[q]; !known {
		if len(t.lookups) >= MaxLookups {
			return nil, errTooManyLookups
		}
		object, err := t.find(q)
		if err != nil {
			return nil, err
		}
		t.lookups[q] = object
	}
	return values.Clone(t.lookups[q]), nil
}

// find fails as Helm does for an API version that is not served, and like Helm lets an unknown kind pass.
func (t *task) find(q query) (map[string]any, error) {
	served, kind := t.capabilities.APIVersions, q.APIVersion+"/"+q.Kind
	switch {
	case !t.Lookup:
		return nil, nil
	case t.crdAPIs.Has(kind) && q.Name == "":
		return map[string]any{"apiVersion": q.APIVersion, "kind": q.Kind + "List", "items": []any{}}, nil
	case t.crdAPIs.Has(kind):
		return nil, nil
	}
	reply, err := t.ask(event{Lookup: &q})
	switch {
	case t.APIVersions == nil:
	case err == nil && !served.Has(q.APIVersion):
		return nil, fmt.Errorf("the cluster does not serve %s", q.APIVersion)
	case err != nil && served.Has(q.APIVersion) && !served.Has(kind):
		return nil, nil
	}
	return reply.Object, err
}
