package apiserver

import (
	"fmt"

	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"

	"github.com/berth-sh/berth/internal/report"
)

// checkClasses runs the validating plugins for claims and priority classes.
func (r *request) checkClasses() {
	switch object := r.object.(type) {
	case *core.PersistentVolumeClaim:
		if old, ok := r.old.(*core.PersistentVolumeClaim); ok {
			r.checkResize(object, old)
		}
	case *scheduling.PriorityClass:
		if err := r.ask(priority.PluginName); err != nil {
			r.reject("reference/conflict", err, "globalDefault")
		}
	}
}

func (r *request) checkResize(claim, old *core.PersistentVolumeClaim) {
	err := r.ask(resize.PluginName)
	class := helper.GetPersistentVolumeClaimClass(old)
	if err == nil || class != "" && r.find(storageClassKind, key{name: class}) == nil && !r.needs(storageClassKind, "") {
		return
	}
	from, to := old.Spec.Resources.Requests[core.ResourceStorage], claim.Spec.Resources.Requests[core.ResourceStorage]
	reason := fmt.Sprintf("StorageClass %s does not allow volume expansion", class)
	if old.Status.Phase != core.ClaimBound {
		reason = "it is not bound yet"
	} else if class == "" {
		reason = "it has no storage class"
	}
	r.add(report.Finding{
		Code: "upgrade/claim-resize", Fields: []string{"spec.resources.requests[storage]"},
		Message: fmt.Sprintf("%s cannot grow from %s to %s, because %s", r.subject, &from, &to, reason),
		Help:    fmt.Sprintf("keep the size at %s, or ask an admin to set allowVolumeExpansion on the class", &from),
	})
}
