package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// deviceClaims is the controller of ResourceClaims. It makes a pod's claims from their templates, and deletes them when the pod ends.
type deviceClaims struct {
	m *Manager
	// admitted are the templates of which a claim has passed admission, so that the next ones meet only the quota.
	admitted map[cause.Ref]bool
	// refused holds the quota's last answer to a claim that the scheduler made for a revision's extended resources.
	refused map[*workload.Revision]claimRefusal
}

type claimRefusal struct {
	causes []cause.Cause
	at     int
}

func newDeviceClaims(m *Manager) *deviceClaims {
	return &deviceClaims{m: m, admitted: map[cause.Ref]bool{}, refused: map[*workload.Revision]claimRefusal{}}
}

// prepare gives a pod its claims, and reports whether it has them all. The causes have paths in the pod.
// A pod that admission has refused is only tried.
func (d *deviceClaims) prepare(p *workload.Pod) (causes []cause.Cause, ready bool) {
	if refusal := d.refused[p.Revision]; refusal.at == d.m.retryEpoch && p.Spec.NodeName == "" {
		return slices.Clone(refusal.causes), false
	}
	if len(p.Spec.ResourceClaims) == 0 {
		return nil, true
	}
	api, claims := d.m.API, dra.ClaimsOf(d.m.API, p.Pod)
	if _, served := api.Mapping(resourceapi.SchemeGroupVersion.WithKind(snapshot.ResourceClaim.Kind)); !served {
		api.AddGap(cause.Gap{Part: cause.DeviceAllocation, Reason: cause.BetaDeviceAPI})
		return nil, true
	}
	if p.Spec.NodeName != "" {
		api.AddGap(cause.Gap{Part: cause.DeviceAllocation, Reason: cause.SkipsAllocation})
	}
	ready = true
	for _, claim := range claims {
		missing, found := d.find(claim)
		causes, ready = append(causes, missing...), ready && found
	}
	if ready {
		causes = d.create(p, slices.DeleteFunc(claims, func(claim dra.Claim) bool { return !claim.New }))
	}
	return causes, ready && causes == nil
}

// find reports false if a claim's source or one of its classes is known not to exist.
func (d *deviceClaims) find(claim dra.Claim) (causes []cause.Cause, found bool) {
	api, source := d.m.API, claim.Source
	switch {
	case claim.ResourceClaim != nil:
		return d.findClasses(claim)
	case d.m.refused.Has(source):
		return nil, false
	case api.Get(source.Kind, source.Namespace, source.Name) != nil:
		api.AddGap(cause.Gap{Part: cause.DeviceAllocation, Reason: cause.BetaDeviceAPI})
	case api.Needs(source.Kind, source.Namespace):
		c := cause.Cause{Rule: cause.MissingResourceClaim, Related: source, Fields: []string{claim.Field}}
		if d.m.HasOperators {
			c = c.Doubted(cause.Doubt{Gap: cause.Gap{Part: cause.DeviceAllocation, Reason: cause.OperatorMayMakeClaim, Related: source}})
		}
		return []cause.Cause{c}, false
	}
	return nil, true
}

func (d *deviceClaims) findClasses(claim dra.Claim) (causes []cause.Cause, found bool) {
	const mostOffered = 5
	api := d.m.API
	for _, request := range dra.Requests(claim.ResourceClaim) {
		class := cause.Ref{Kind: snapshot.DeviceClass, Name: request.Class}
		if claim.Status.Allocation != nil || api.Get(class.Kind, "", class.Name) != nil || !api.Needs(class.Kind, "") {
			continue
		}
		if d.m.refused.Has(class) {
			return nil, false
		}
		c := cause.Cause{Rule: cause.MissingDeviceClass, Related: class, Fields: []string{claim.Field}, Elsewhere: claim.InSource(request.Path + ".deviceClassName")}
		others := api.List(class.Kind, "")
		for _, other := range others[:min(len(others), mostOffered)] {
			c = c.With(cause.Note{Topic: cause.OtherDeviceClass, Object: cause.RefTo(other)})
		}
		return []cause.Cause{c}, false
	}
	return nil, true
}

// create makes all of a pod's new claims, or none.
func (d *deviceClaims) create(p *workload.Pod, claims []dra.Claim) []cause.Cause {
	api := d.m.API
	if refusal := d.overQuota(claims); refusal != nil || p.UID == "" || len(claims) == 0 {
		return refusal
	}
	for i, claim := range claims {
		if d.admitted[claim.Source] {
			api.Put(claim.ResourceClaim)
			continue
		}
		if refusal := cause.Failures(api.CreateTyped(claim.ResourceClaim).Causes); len(refusal) > 0 {
			d.release(dra.Naming(p.Pod, claims[:i]))
			for j, c := range refusal {
				refusal[j].Fields, refusal[j].Elsewhere = []string{claim.Field}, claim.InSource(c.Fields...)
			}
			return refusal
		}
		d.admitted[claim.Source] = true
	}
	p.Pod = dra.Naming(p.Pod, claims)
	api.Bind(p.Pod)
	return nil
}

func (d *deviceClaims) overQuota(claims []dra.Claim) []cause.Cause {
	objects := make([]*resourceapi.ResourceClaim, len(claims))
	for i, claim := range claims {
		objects[i] = claim.ResourceClaim
	}
	refusal := d.m.API.ClaimsOverQuota(objects...)
	for i := range refusal {
		c := &refusal[i]
		for _, claim := range claims {
			c.Fields = append(c.Fields, claim.Field)
			for _, short := range c.Shortfalls {
				c.Elsewhere = append(c.Elsewhere, claim.InSource(d.m.API.DeviceCountFields(claim.ResourceClaim, short.Resource)...)...)
			}
		}
	}
	return refusal
}

// accept stores the claim that the scheduler made for a pod's extended resources. If the quota refuses it, the pod gives its node back.
func (d *deviceClaims) accept(p *workload.Pod, placement *scheduler.Placement) bool {
	claim := placement.ExtendedClaim
	if claim == nil {
		return true
	}
	if refusal := d.m.API.ClaimsOverQuota(claim); refusal != nil {
		for i := range refusal {
			refusal[i].Fields = d.m.Scheduler.ServedFields(p.Pod)
		}
		d.m.Scheduler.Vacate(placement.Pod)
		d.refused[p.Revision] = claimRefusal{refusal, d.m.retryEpoch}
		return false
	}
	d.m.API.Put(&resourceapi.ResourceClaim{ObjectMeta: claim.ObjectMeta, Spec: claim.Spec})
	placement.Pod.Status.ExtendedResourceClaimStatus = &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: claim.Name}
	return true
}

// release deletes the claims that were made for a pod. Call it while the pod is still stored.
func (d *deviceClaims) release(pod *corev1.Pod) {
	for _, name := range apiserver.ClaimsMadeFor(pod) {
		d.m.API.Delete(snapshot.ResourceClaim, pod.Namespace, name)
	}
}
