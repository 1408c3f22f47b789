package apiserver

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/report"
)

func (r *request) explainExcess(a *account, evaluator quota.Evaluator, refusal error) {
	usage, _ := evaluator.Usage(r.object)
	if r.old != nil {
		if matched, _ := evaluator.Matches(a.quota, r.old); matched {
			held, _ := evaluator.Usage(r.old)
			usage = quota.SubtractWithNonNegativeResult(usage, held)
		}
	}
	excess := a.exceededBy(usage)
	if len(excess) == 0 {
		r.reject("quota/exceeded", refusal)
		return
	}
	if excess = slices.DeleteFunc(excess, func(e Excess) bool { return slices.Contains(r.ungranted, e.Resource) }); len(excess) == 0 {
		return
	}
	r.Exceeded = append(r.Exceeded, excess...)
	f := report.Finding{Code: "quota/exceeded"}
	var keys, grants []string
	for _, e := range excess {
		free, lacking := e.Hard.DeepCopy(), e.Requested.DeepCopy()
		free.Sub(e.Used)
		if lacking.Sub(free); free.Sign() < 0 {
			free = resource.Quantity{}
		}
		needed := inUnitsOf(e.Hard, e.Requested)
		keys, grants = append(keys, string(e.Resource)), append(grants, report.More(inUnitsOf(e.Hard, lacking), string(e.Resource)))
		f.Shortfalls = append(f.Shortfalls, report.Shortfall{Holder: "ResourceQuota " + e.Quota, Resource: string(e.Resource), Needed: needed, Free: inUnitsOf(e.Hard, free)})
		f.Notes = append(f.Notes, fmt.Sprintf("ResourceQuota %s, %s: needs %s, %s of %s used", e.Quota, e.Resource, needed, inUnitsOf(e.Hard, e.Used), inUnitsOf(e.Hard, e.Hard)))
		r.traceQuotaKey(&f, e.Resource)
	}
	if scopes := scopesOf(a.quota); scopes != "" {
		f.Notes = append(f.Notes, fmt.Sprintf("ResourceQuota %s applies because of its scope: %s", a.quota.Name, scopes))
	}
	f.Message = fmt.Sprintf("%s needs more %s than ResourceQuota %s has left", r.subject, report.Resources(keys...), a.quota.Name)
	f.Help = "ask for less, or have an admin grant " + strings.Join(grants, " and ")
	r.add(f)
}

// splitKey tells which list and resource of a container a quota key counts.
func splitKey(key corev1.ResourceName) (list string, name core.ResourceName) {
	if rest, ok := strings.CutPrefix(string(key), "limits."); ok {
		return "limits", core.ResourceName(rest)
	}
	return "requests", core.ResourceName(strings.TrimPrefix(string(key), "requests."))
}

// traceQuotaKey adds the fields, and the numbers from elsewhere, that make up the object's use of a key.
func (r *request) traceQuotaKey(f *report.Finding, key corev1.ResourceName) {
	list, name := splitKey(key)
	switch object := r.object.(type) {
	case *core.Pod:
		if key == corev1.ResourcePods || key == "count/pods" {
			return
		}
		if countsDevices(key) {
			f.Fields = append(f.Fields, "spec.resourceClaims")
			return
		}
		f.Fields = append(f.Fields, r.resourceFields("", name, list)...)
		f.Notes = append(f.Notes, slices.DeleteFunc(slices.Clone(r.injected), func(i injection) bool { return i.list != list }).notes("", name)...)
		if overhead, ok := object.Spec.Overhead[name]; ok && object.Spec.RuntimeClassName != nil {
			f.Notes = append(f.Notes, fmt.Sprintf("RuntimeClass %s adds %s of %s to each pod", *object.Spec.RuntimeClassName, &overhead, name))
		}
	case *core.PersistentVolumeClaim:
		if strings.HasSuffix(string(key), "requests.storage") {
			f.Fields = append(f.Fields, "spec.resources.requests[storage]")
		}
		if strings.Contains(string(key), ".storageclass.") {
			f.Fields = append(f.Fields, "spec.storageClassName")
		}
	case *core.Service:
		if strings.HasPrefix(string(key), "services.") {
			f.Fields = append(f.Fields, "spec.type")
		}
	}
}
