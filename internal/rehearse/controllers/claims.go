package controllers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

// claim is what the rehearsal knows of one PersistentVolumeClaim.
type claim struct {
	key
	scheduler.Claim
	// ref and path are where the chart states it: in an object of its own, or in a workload's template.
	ref  *report.Object
	path string
	// fault says why it cannot bind, as of the moment checkedAt. It is blank if that is reported elsewhere.
	fault     *report.Finding
	checkedAt int
	bound     bool
	// awaited says that Helm waits for it to bind.
	awaited, judged bool
}

// indexIn is the claim's place among a pod's volumes, or -1.
func (c *claim) indexIn(pod *corev1.PodSpec) int {
	return slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == c.name
	})
}

type claims struct {
	byKey map[key]*claim
	// stated are the chart's own, in order.
	stated []*claim
	// taken names the volumes that claims have bound in this rehearsal.
	taken sets.Set[string]
	// spared are not deleted, whatever asks for that.
	spared map[key]bool
}

// Spare sets whether Delete passes over a claim.
func (m *Manager) Spare(namespace, name string, spared bool) {
	if m.claims.spared == nil {
		m.claims.spared = map[key]bool{}
	}
	m.claims.spared[key{claimKind, namespace, name}] = spared
}

func (c *claims) get(k key) *claim {
	if c.byKey == nil {
		c.byKey, c.taken = map[key]*claim{}, sets.New[string]()
	}
	if c.byKey[k] == nil {
		c.byKey[k] = &claim{key: k}
	}
	return c.byKey[k]
}

func (c *claims) drop(k key) {
	delete(c.byKey, k)
}

func (c *claims) bind(claim *claim, volume *corev1.PersistentVolume) {
	claim.bound, claim.Volume, claim.Class, claim.Available = true, volume, nil, nil
	if volume != nil {
		c.taken.Insert(volume.Name)
	}
}

// consume binds the claims that waited for a pod, to existing volumes or to new ones.
func (c *claims) consume(request scheduler.Request, volumes map[string]*corev1.PersistentVolume) {
	for _, used := range request.Claims {
		if claim := c.get(key{claimKind, used.Namespace, used.Name}); !claim.bound {
			c.bind(claim, volumes[used.Name])
		}
	}
}

func (m *Manager) trackClaim(k key, hook bool) {
	claim, ref := m.claims.get(k), m.Ref(k.kind.Kind, k.namespace, k.name)
	claim.ref, claim.awaited = &ref, !hook
	m.claims.stated = append(m.claims.stated, claim)
	m.resolve(claim)
}

// createClaim makes a claim from a workload's template, unless it exists, and returns the refusal if any.
func (w *workload) createClaim(object *corev1.PersistentVolumeClaim, path string) []report.Finding {
	claim := w.claims.get(key{claimKind, object.Namespace, object.Name})
	if claim.ref == nil {
		claim.ref, claim.path = &w.ref, path+"."
	}
	if w.API.Get(claimKind, object.Namespace, object.Name) != nil {
		return nil
	}
	if result := shim.Worded(w.Manager.namespace, w.API.CreateTyped(object)); result.Refused() {
		return w.claimRefusal(result, path)
	}
	claim.checkedAt = 0
	return nil
}

// request gathers what the scheduler needs. A pod is not mountable while one of its claims cannot bind.
func (m *Manager) request(p *pod) (request scheduler.Request, mountable bool) {
	request, mountable = scheduler.Request{Pod: p.Pod}, true
	for _, claim := range m.claimsOf(p) {
		if m.resolve(claim); claim.fault != nil {
			mountable = false
		} else if claim.PersistentVolumeClaim != nil {
			request.Claims = append(request.Claims, claim.Claim)
		}
	}
	return request, mountable
}

// claimsOf also creates the claims of ephemeral volumes, as their controller would.
func (m *Manager) claimsOf(p *pod) []*claim {
	var used []*claim
	for i, v := range p.Spec.Volumes {
		switch {
		case v.PersistentVolumeClaim != nil:
			used = append(used, m.claims.get(key{claimKind, p.Namespace, v.PersistentVolumeClaim.ClaimName}))
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			template := v.Ephemeral.VolumeClaimTemplate.DeepCopy()
			object := &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			object.Name, object.Namespace = ephemeral.VolumeClaimName(p.Pod, &v), p.Namespace
			claim := m.claims.get(key{claimKind, object.Namespace, object.Name})
			if refusal := p.set.createClaim(object, p.set.paths(fmt.Sprintf("spec.volumes[%d].ephemeral.volumeClaimTemplate", i))[0]); refusal != nil {
				claim.fault, claim.checkedAt = &refusal[0], m.openings
			}
			used = append(used, claim)
		}
	}
	return used
}

// dropEphemeral deletes the claims that go with a pod.
func (m *Manager) dropEphemeral(pod *corev1.Pod) {
	for _, v := range pod.Spec.Volumes {
		if v.Ephemeral != nil {
			m.Delete(claimKind, pod.Namespace, ephemeral.VolumeClaimName(pod, &v))
		}
	}
}

// resolve binds a claim if it can be bound now.
func (m *Manager) resolve(claim *claim) {
	if claim.bound || claim.checkedAt == m.openings && claim.Class == nil {
		return
	}
	claim.checkedAt, claim.fault = m.openings, nil
	claim.PersistentVolumeClaim = apiserver.Get[corev1.PersistentVolumeClaim](m.API, claim.namespace, claim.name)
	if claim.PersistentVolumeClaim != nil {
		claim.fault = m.bindClaim(claim)
	} else if m.refused.Has(claim.key) {
		claim.fault = &report.Finding{}
	} else if m.knows(claimKind, claim.namespace) {
		claim.fault = &report.Finding{
			Code: "reference/missing-claim", Severity: report.Error,
			Message: fmt.Sprintf("PersistentVolumeClaim %s does not exist", claim.name),
			Help:    "create the claim, or name one that exists in this namespace",
		}
	}
}
