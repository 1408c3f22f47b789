package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
)

const devicesCode = "run/devices"

// aboutDevices are the scheduler's reasons that come from dynamic resource allocation.
var aboutDevices = regexp.MustCompile(`(?i)cannot allocate all claims|device class \S+ does not exist|resource ?claim`)

// lacksDeviceClaim explains a pod that the scheduler does not look at, because one of its ResourceClaims is missing.
func (a *assessment) lacksDeviceClaim(w *workload, pod *corev1.Pod) bool {
	for _, wanted := range pod.Spec.ResourceClaims {
		p := problem{Finding: w.finding(devicesCode, report.Error, fmt.Sprintf("a pod of %s has no ResourceClaim for its devices", w.object)), outlook: needsChange, at: w.seenAt}
		name, _, err := resourceclaim.Name(pod, &wanted)
		switch event := a.event(pod.UID, "FailedResourceClaimCreation"); {
		case err != nil && event != nil:
			p.Notes, p.Help = []string{event.Message}, "add the ResourceClaimTemplate to the chart, or change what the refusal names"
			a.explainRefusal(p, w, "the devices", event.Message)
		case err != nil:
			a.doing("a ResourceClaim is being made for %s", w.object)
		case name != nil && !a.refused.Has("ResourceClaim") && named(a.deviceClaims, pod.Namespace, *name) == nil:
			p.Notes, p.Help = []string{fmt.Sprintf("ResourceClaim %s does not exist", *name)}, "add the claim to the chart, or name one that exists"
			a.add(p)
		default:
			continue
		}
		return true
	}
	return false
}

// blameDevices turns a pod that no node takes into one whose devices cannot be allocated.
func (a *assessment) blameDevices(p *problem, w *workload, pod *corev1.Pod) {
	p.Code, p.Message = devicesCode, fmt.Sprintf("the devices of a pod of %s cannot be allocated", w.object)
	p.Help = "ask for fewer devices, loosen their selectors, or wait until others free theirs"
	for _, wanted := range pod.Spec.ResourceClaims {
		name, _, _ := resourceclaim.Name(pod, &wanted)
		switch claim := named(a.deviceClaims, pod.Namespace, ptr.Deref(name, "")); {
		case claim == nil:
		case claim.Status.Allocation != nil:
			p.Notes = append(p.Notes, fmt.Sprintf("ResourceClaim %s has its devices already, so the pod must go where they are", claim.Name))
		default:
			p.Notes = append(p.Notes, fmt.Sprintf("ResourceClaim %s asks for %s", claim.Name, describeRequests(claim)))
			a.citeRequests(p, wanted)
		}
	}
}

func describeRequests(claim *resourcev1.ResourceClaim) string {
	describe := func(class string, mode resourcev1.DeviceAllocationMode, count int64, selectors int) string {
		text := report.Count(int(count), "device")
		if mode == resourcev1.DeviceAllocationModeAll {
			text = "all of a node's devices"
		}
		if text += " of DeviceClass " + class; selectors > 0 {
			text += ", with " + report.Count(selectors, "selector")
		}
		return text
	}
	var all []string
	for _, request := range claim.Spec.Devices.Requests {
		var choices []string
		if exact := request.Exactly; exact != nil {
			choices = append(choices, describe(exact.DeviceClassName, exact.AllocationMode, exact.Count, len(exact.Selectors)))
		}
		for _, choice := range request.FirstAvailable {
			choices = append(choices, describe(choice.DeviceClassName, choice.AllocationMode, choice.Count, len(choice.Selectors)))
		}
		all = append(all, strings.Join(choices, " or "))
	}
	return strings.Join(all, " and ")
}

// citeRequests points the finding at the claim or the template, if the release declares it.
func (a *assessment) citeRequests(p *problem, wanted corev1.PodResourceClaim) {
	kind, name, path := "ResourceClaim", wanted.ResourceClaimName, "spec.devices.requests"
	if name == nil {
		kind, name, path = "ResourceClaimTemplate", wanted.ResourceClaimTemplateName, "spec."+path
	}
	if i := slices.IndexFunc(a.objects, func(d declared) bool { return d.is(kind) && d.GetName() == *name }); i >= 0 {
		source := a.objects[i].finding(p.Code, p.Severity, p.Message)
		p.Object, p.Template, p.Fields = source.Object, source.Template, []string{path}
	}
}
