package diagnose

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/wording"
)

// PodDevices are those of one ResourceClaim.
type PodDevices struct {
	Claim     string   `json:"claim"`
	Classes   []string `json:"classes" doc:"The DeviceClasses that it asks of"`
	Allocated []string `json:"allocated" doc:"The names of its devices. Empty until it has them"`
}

// acceleratorsOf adds HAMi's record, which knows what a request leaves open, such as a percentage or a whole card.
func acceleratorsOf(pod *corev1.Pod) map[string]string {
	amounts := gpu.Total(pod).Usage()
	for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if grant.IsAccelerator(string(name)) || grant.IsShare(string(name)) {
			amounts[corev1.ResourceName(grant.QuotaKey(string(name)))] = amount
		}
	}
	worded := map[string]string{}
	for key, amount := range amounts {
		if !amount.IsZero() {
			worded[string(key)] = wording.Quantity(key, amount)
		}
	}
	return worded
}

// readHeldDevices reads the ResourceClaims of pods that have their nodes. No finding needs those.
func (r *Release) readHeldDevices(ctx context.Context, o *observation) error {
	hasClaims := func(pod *corev1.Pod) bool { return len(pod.Spec.ResourceClaims) > 0 }
	if o.deviceClaims != nil || !slices.ContainsFunc(o.pods(), hasClaims) {
		return nil
	}
	return r.readDeviceClaims(ctx, o, r.namespace)
}

func (o *observation) devicesOf(pod *corev1.Pod) (all []PodDevices) {
	for _, wanted := range pod.Spec.ResourceClaims {
		name, _, _ := resourceclaim.Name(pod, &wanted)
		claim := named(o.deviceClaims, pod.Namespace, ptr.Deref(name, ""))
		if claim == nil {
			continue
		}
		devices := PodDevices{Claim: claim.Name, Classes: grant.ClassesOf(claim), Allocated: []string{}}
		if allocation := claim.Status.Allocation; allocation != nil {
			for _, result := range allocation.Devices.Results {
				devices.Allocated = append(devices.Allocated, result.Device)
			}
		}
		all = append(all, devices)
	}
	return all
}
