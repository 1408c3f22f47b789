package dryrun

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// referredTo are the kinds that the API server looks up when it admits another object.
var referredTo = []schema.GroupKind{snapshot.ServiceAccount, snapshot.PriorityClass, snapshot.RuntimeClass, snapshot.Role, snapshot.ClusterRole}

// Settles is true of the admission policies that a tenant may not read, and that judge its dry runs all the same.
func Settles(gap cause.Gap) bool {
	return gap.Part == cause.Objects && (gap.Object.Kind == snapshot.ValidatingPolicy || gap.Object.Kind == snapshot.ValidatingPolicyBinding)
}
