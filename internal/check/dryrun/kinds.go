package dryrun

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
)

var (
	job           = schema.GroupKind{Group: "batch", Kind: "Job"}
	cronJob       = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	daemonSet     = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	resourceQuota = schema.GroupKind{Kind: "ResourceQuota"}
	runtimeClass  = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}

	admissionPolicy        = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy"}
	admissionPolicyBinding = schema.GroupKind{Group: admissionPolicy.Group, Kind: "ValidatingAdmissionPolicyBinding"}
)

// referredTo are the kinds that the API server looks up when it admits another object.
var referredTo = []schema.GroupKind{snapshot.ServiceAccount, snapshot.PriorityClass, runtimeClass, snapshot.Role, snapshot.ClusterRole}

// Settles is true of the admission policies that a tenant may not read, and that judge its dry runs all the same.
func Settles(gap cause.Gap) bool {
	return gap.Part == cause.Objects && (gap.Object.Kind == admissionPolicy || gap.Object.Kind == admissionPolicyBinding)
}

// workload stands in for Origin.Workload, for as long as that names no API group.
func (r *run) workload(origin rehearse.Origin) cause.Ref {
	named := origin.Workload
	ref := cause.Ref{Kind: schema.GroupKind{Kind: named.Kind}, Namespace: cmp.Or(named.Namespace, r.Namespace), Name: named.Name}
	r.brings(func(o rehearse.Object) bool {
		if o.GetKind() == named.Kind && o.GetName() == named.Name {
			ref.Kind = o.GroupVersionKind().GroupKind()
		}
		return false
	})
	return ref
}
