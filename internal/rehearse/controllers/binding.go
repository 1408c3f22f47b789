package controllers

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
)

// bindClaim follows the volume controller: a named volume, a matching one, and else a new one.
// It leaves unbound a claim that waits for its first consumer, and returns why any other cannot bind.
func (m *Manager) bindClaim(claim *claim) *report.Finding {
	if claim.Status.Phase == corev1.ClaimBound {
		m.claims.bind(claim, apiserver.Get[corev1.PersistentVolume](m.API, "", claim.Spec.VolumeName))
		return nil
	}
	if claim.Spec.VolumeName != "" {
		return m.bindNamed(claim)
	}
	name := volume.GetPersistentVolumeClaimClass(claim.PersistentVolumeClaim)
	class := apiserver.Get[storagev1.StorageClass](m.API, "", name)
	waits := class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	provisions := class != nil && class.Provisioner != volume.NotSupportedProvisioner
	available := m.availableTo(claim)
	match, _ := volume.FindMatchingVolume(claim.PersistentVolumeClaim, available, nil, nil, waits, true)
	switch {
	case match != nil, provisions && !waits:
		m.claims.bind(claim, match)
	case class == nil && !m.knows(classKind, ""), !provisions && !m.knows(volumeKind, ""):
		m.claims.bind(claim, nil)
	case waits:
		claim.Class, claim.Available = class, available
	default:
		return m.unbindable(claim, name, class != nil)
	}
	return nil
}

// availableTo returns the volumes with the claim's access modes that are free or reserved for it.
func (m *Manager) availableTo(claim *claim) []*corev1.PersistentVolume {
	var available []*corev1.PersistentVolume
	for _, object := range m.API.List(volumeKind, "") {
		holder, _, _ := unstructured.NestedString(object.Object, "spec", "claimRef", "name")
		if holder != "" && holder != claim.Name || m.claims.taken.Has(object.GetName()) {
			continue
		}
		if pv := typed[corev1.PersistentVolume](m, object); volume.CheckAccessModes(claim.PersistentVolumeClaim, pv) {
			pv.Status.Phase = corev1.VolumeAvailable
			available = append(available, pv)
		}
	}
	return available
}

func (m *Manager) bindNamed(claim *claim) *report.Finding {
	named := slices.DeleteFunc(m.availableTo(claim), func(pv *corev1.PersistentVolume) bool { return pv.Name != claim.Spec.VolumeName })
	// A selector plays no part once the volume is named.
	unselective := claim.DeepCopy()
	unselective.Spec.Selector = nil
	if match, _ := volume.FindMatchingVolume(unselective, named, nil, nil, false, true); match != nil || !m.knows(volumeKind, "") {
		m.claims.bind(claim, match)
		return nil
	}
	why := "is taken, too small, or of another class, access mode or volume mode"
	if m.API.Get(volumeKind, "", claim.Spec.VolumeName) == nil {
		why = "does not exist"
	}
	return m.claimFault(claim, key{volumeKind, "", claim.Spec.VolumeName}, report.Finding{
		Code: "reference/missing-volume", Fields: []string{claim.path + "spec.volumeName"},
		Message: fmt.Sprintf("claim %s cannot bind: volume %s %s", claim.Name, claim.Spec.VolumeName, why),
		Help:    "leave out volumeName, or ask an admin for a volume that matches the claim",
	})
}

func (m *Manager) unbindable(claim *claim, class string, exists bool) *report.Finding {
	f := report.Finding{Code: "reference/missing-storage-class", Fields: []string{claim.path + "spec.storageClassName"}, Help: "ask an admin for a storage class"}
	size := claim.Spec.Resources.Requests.Storage()
	switch {
	case exists || m.hasVolumesOf(class):
		f.Code, f.Fields = "reference/missing-volume", append(f.Fields, claim.path+"spec.resources.requests[storage]", claim.path+"spec.accessModes")
		f.Message = fmt.Sprintf("claim %s cannot bind: no free volume of class %q matches it, and nothing provisions one", claim.Name, class)
		f.Help = fmt.Sprintf("ask an admin for a volume of %s with access modes %v", size, claim.Spec.AccessModes)
	case class != "":
		f.Message = fmt.Sprintf("claim %s names storage class %s, which does not exist", claim.Name, class)
	case claim.Spec.StorageClassName != nil:
		f.Message = fmt.Sprintf("claim %s turns provisioning off with an empty storage class, and no volume matches it", claim.Name)
	default:
		f.Message = fmt.Sprintf("claim %s names no storage class, and the cluster has no default one", claim.Name)
	}
	var classes []string
	for _, other := range m.API.List(classKind, "") {
		classes = append(classes, other.GetName())
	}
	if len(classes) > 0 && f.Code == "reference/missing-storage-class" {
		f.Help = "use one of the cluster's storage classes: " + strings.Join(classes, ", ")
	}
	return m.claimFault(claim, key{classKind, "", class}, f)
}

func (m *Manager) hasVolumesOf(class string) bool {
	return class != "" && slices.ContainsFunc(m.API.List(volumeKind, ""), func(pv *unstructured.Unstructured) bool {
		has, _, _ := unstructured.NestedString(pv.Object, "spec", "storageClassName")
		return has == class
	})
}

// claimFault has no code if the chart's own attempt to create what is missing was refused, and so reported.
func (m *Manager) claimFault(claim *claim, missing key, f report.Finding) *report.Finding {
	if m.refused.Has(missing) {
		return &report.Finding{}
	}
	if f.Severity, f.Object = report.Error, claim.ref; claim.ref == nil {
		f.Fields = nil
	}
	return &f
}
