package dra

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Claim is one entry of a pod's resourceClaims.
type Claim struct {
	// ResourceClaim is nil if the source was not found.
	*resourceapi.ResourceClaim
	// Source is the ResourceClaim or the ResourceClaimTemplate that the entry names.
	Source cause.Ref
	// Entry is the entry's name, and Field the path in the pod at which it names the source.
	Entry, Field string
	// New says that the claim is yet to be made from its template.
	New bool
}

// ClaimsOf finds a pod's claims. For a template it gives the claim that was made, or else the one that would be.
func ClaimsOf(api *apiserver.Server, pod *corev1.Pod) (claims []Claim) {
	for i, entry := range pod.Spec.ResourceClaims {
		c := Claim{Entry: entry.Name, Field: fmt.Sprintf("spec.resourceClaims[%d].resourceClaimName", i)}
		if entry.ResourceClaimTemplateName == nil {
			c.Source = cause.Ref{Kind: snapshot.ResourceClaim, Namespace: pod.Namespace, Name: ptr.Deref(entry.ResourceClaimName, "")}
			c.ResourceClaim = apiserver.Get[resourceapi.ResourceClaim](api, pod.Namespace, c.Source.Name)
		} else {
			c.Source = cause.Ref{Kind: snapshot.ResourceClaimTemplate, Namespace: pod.Namespace, Name: *entry.ResourceClaimTemplateName}
			c.Field = fmt.Sprintf("spec.resourceClaims[%d].resourceClaimTemplateName", i)
			c.findMade(api, pod, i)
		}
		claims = append(claims, c)
	}
	return claims
}

func (c *Claim) findMade(api *apiserver.Server, pod *corev1.Pod, index int) {
	for _, status := range pod.Status.ResourceClaimStatuses {
		if status.Name == c.Entry && status.ResourceClaimName != nil {
			c.ResourceClaim = apiserver.Get[resourceapi.ResourceClaim](api, pod.Namespace, *status.ResourceClaimName)
		}
	}
	template := apiserver.Get[resourceapi.ResourceClaimTemplate](api, pod.Namespace, c.Source.Name)
	if c.ResourceClaim != nil || template == nil {
		return
	}
	name := fmt.Sprintf("%.180s-%s-%05d", cmp.Or(pod.Name, pod.GenerateName), c.Entry, index)
	c.New, c.ResourceClaim = true, &resourceapi.ResourceClaim{Spec: template.Spec.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, Namespace: pod.Namespace, UID: types.UID(pod.Namespace + "/" + name), Labels: template.Spec.Labels, Annotations: template.Spec.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
	}}
}

// Naming is a pod whose status names its new claims. It shares all else with the given one.
func Naming(pod *corev1.Pod, claims []Claim) *corev1.Pod {
	for _, c := range claims {
		if c.New {
			pod = new(*pod)
			others := slices.DeleteFunc(slices.Clone(pod.Status.ResourceClaimStatuses), func(s corev1.PodResourceClaimStatus) bool { return s.Name == c.Entry })
			pod.Status.ResourceClaimStatuses = append(others, corev1.PodResourceClaimStatus{Name: c.Entry, ResourceClaimName: &c.Name})
		}
	}
	return pod
}

// Shared is true of a claim that all the pods of a template use together.
func (c Claim) Shared() bool { return c.Source.Kind == snapshot.ResourceClaim }

// InSource finds fields of the claim in the object that states it.
func (c Claim) InSource(paths ...string) (fields []cause.Field) {
	for _, path := range paths {
		if !c.Shared() {
			path = "spec." + path
		}
		fields = append(fields, cause.Field{Object: c.Source, Path: path})
	}
	return fields
}

// Request is one request of a claim, or one of the alternatives of a request.
type Request struct {
	// Path is its place in the claim.
	Name, Path, Class string
	Selectors         []resourceapi.DeviceSelector
	// Count is 0 for all the devices that match.
	Count int64
	// Alternative says that it is one of firstAvailable.
	Alternative, AdminAccess bool
}

// Requests are those of a claim, in their order.
func Requests(claim *resourceapi.ResourceClaim) (requests []Request) {
	for i, r := range claim.Spec.Devices.Requests {
		path := fmt.Sprintf("spec.devices.requests[%d]", i)
		if e := r.Exactly; e != nil {
			requests = append(requests, Request{
				Name: r.Name, Path: path + ".exactly", Class: e.DeviceClassName, Selectors: e.Selectors, Count: e.Count, AdminAccess: ptr.Deref(e.AdminAccess, false),
			})
		}
		for j, s := range r.FirstAvailable {
			requests = append(requests, Request{
				Name: r.Name + "/" + s.Name, Path: fmt.Sprintf("%s.firstAvailable[%d]", path, j), Class: s.DeviceClassName, Selectors: s.Selectors, Count: s.Count, Alternative: true,
			})
		}
	}
	return requests
}

// QuotaKey is the key under which a ResourceQuota counts the devices of a class.
func QuotaKey(class string) corev1.ResourceName {
	return corev1.ResourceName(class + corev1.ResourceClaimsPerClass)
}
