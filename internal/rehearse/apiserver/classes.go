package apiserver

import (
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// checkClasses runs the validating plugins for claims and priority classes.
func (r *request) checkClasses() {
	switch object := r.object.(type) {
	case *core.PersistentVolumeClaim:
		if old, ok := r.old.(*core.PersistentVolumeClaim); ok {
			r.checkResize(object, old)
		}
	case *scheduling.PriorityClass:
		if err := r.validateWith(priority.PluginName); err != nil {
			r.reject(cause.ReferenceConflict, err, "globalDefault")
		}
	}
}

func (r *request) checkResize(claim, old *core.PersistentVolumeClaim) {
	err := r.validateWith(resize.PluginName)
	class := helper.GetPersistentVolumeClaimClass(old)
	if err == nil || class != "" && r.find(snapshot.StorageClass, key{name: class}) == nil && !r.Needs(snapshot.StorageClass, "") {
		return
	}
	rule := cause.ClaimCannotGrow{
		From: old.Spec.Resources.Requests[core.ResourceStorage], To: claim.Spec.Resources.Requests[core.ResourceStorage],
		Bound: old.Status.Phase == core.ClaimBound,
	}
	r.add(cause.Cause{Rule: rule, Related: key{name: class}.ref(snapshot.StorageClass), Fields: []string{"spec.resources.requests[storage]"}})
}
