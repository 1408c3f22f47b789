package scheduler

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

// Claim is a claim that a pod mounts. With neither Volume nor Class, it can be reached from any node.
type Claim struct {
	*corev1.PersistentVolumeClaim
	// Volume is the volume to which it is bound.
	Volume *corev1.PersistentVolume
	// Class is set while the claim waits for its first consumer; Available are then the volumes that it could take.
	Class     *storagev1.StorageClass
	Available []*corev1.PersistentVolume
}

// volumesOn decides as the VolumeBinding plugin does, which itself needs running informers.
// It returns the existing volumes that unbound claims would take on a node.
func (c *cycle) volumesOn(node *corev1.Node) (map[string]*corev1.PersistentVolume, *fwk.Status) {
	byClaim, taken := map[string]*corev1.PersistentVolume{}, map[string]*corev1.PersistentVolume{}
	for _, claim := range c.Claims {
		if claim.Volume != nil && volume.CheckNodeAffinity(claim.Volume, node.Labels) != nil {
			return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "cannot reach the volume of claim "+claim.Name)
		}
		if claim.Class == nil {
			continue
		}
		match, err := volume.FindMatchingVolume(claim.PersistentVolumeClaim, claim.Available, node, taken, true, true)
		if err == nil && match != nil {
			byClaim[claim.Name], taken[match.Name] = match, match
		} else if !provisions(claim.Class, node) {
			return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "no volume of class "+claim.Class.Name+" for claim "+claim.Name)
		}
	}
	return byClaim, nil
}

func provisions(class *storagev1.StorageClass, node *corev1.Node) bool {
	return class.Provisioner != volume.NotSupportedProvisioner &&
		corehelper.MatchTopologySelectorTerms(class.AllowedTopologies, labels.Set(node.Labels))
}

// showClaims lets the zone and restriction plugins see every claim as bound, if need be to a blank volume.
func (c *cycle) showClaims() error {
	core := c.handle.informers.Core().V1()
	for _, claim := range c.Claims {
		shown, bound := *claim.PersistentVolumeClaim, claim.Volume
		if bound == nil {
			bound = &corev1.PersistentVolume{}
			bound.Name = "(blank)"
		}
		shown.Spec.VolumeName = bound.Name
		err := errors.Join(core.PersistentVolumeClaims().Informer().GetStore().Add(&shown), core.PersistentVolumes().Informer().GetStore().Add(bound))
		if err != nil {
			return err
		}
	}
	return nil
}
