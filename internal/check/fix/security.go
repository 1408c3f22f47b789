package fix

import (
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
)

// strictest are the settings of a securityContext that Pod Security's restricted level asks for.
var strictest = []tree.Change{
	{Path: tree.Path{"allowPrivilegeEscalation"}, Value: false},
	{Path: tree.Path{"capabilities", "drop"}, Value: []any{"ALL"}},
	{Path: tree.Path{"runAsNonRoot"}, Value: true},
	{Path: tree.Path{"seccompProfile", "type"}, Value: "RuntimeDefault"},
}

// tighten states the settings that Pod Security misses. It takes no privilege from a chart that asks for one.
func (at site) tighten() []remedy {
	if at.fault.Code() != "security/pod-security" {
		return nil
	}
	e, pod := at.edit(), at.field(podSpecPath(at.GetKind())...).Child("securityContext")
	for _, container := range at.containers() {
		for i, setting := range strictest {
			own, shared := container.Child("securityContext").Child(setting.Path...), pod.Child(setting.Path...)
			inherits := i >= 2
			if at.get(own) != nil || inherits && at.get(shared) != nil {
				continue
			}
			if !e.set(own, setting.Value) && (!inherits || !e.set(shared, setting.Value)) {
				return nil
			}
		}
	}
	return e.remedy("the images of " + at.subject.String() + " must work without root and without capabilities")
}

// tightens reports whether a scalar at a field is one of the strictest settings.
func tightens(field string, value any) bool {
	for _, setting := range strictest {
		for path, strict := range tree.Scalars(setting.Value, setting.Path) {
			if value == strict && strings.HasSuffix(field, "securityContext."+path.String()) {
				return true
			}
		}
	}
	return false
}

// noLooser allows no change but the addition of a strictest setting.
func noLooser(before, after map[string]any) bool {
	for field, value := range before {
		if after[field] != value {
			return false
		}
	}
	for field, value := range after {
		if before[field] == nil && !tightens(field, value) {
			return false
		}
	}
	return true
}
