package apiserver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/klog/v2"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

var resourceClaims = schema.GroupResource{Group: resourcev1.GroupName, Resource: "resourceclaims"}

// PodUsage is what a pod holds of one ResourceQuota of its namespace, with the ResourceClaims that were made for it.
// It is nil if the quota counts none of them.
func (s *Server) PodUsage(pod *corev1.Pod, quotaName string) (usage corev1.ResourceList) {
	for _, tracked := range s.quotasOf(cmp.Or(pod.Namespace, s.namespace)).quotas {
		if tracked.quota.Name != quotaName {
			continue
		}
		usage = tracked.usage(s, newEntry(pod))
		for _, name := range ClaimsMadeFor(pod) {
			usage = quota.Add(usage, tracked.usage(s, s.find(snapshot.ResourceClaim, key{pod.Namespace, name})))
		}
	}
	return usage
}

// ClaimsMadeFor names the ResourceClaims that come and go with a pod.
func ClaimsMadeFor(pod *corev1.Pod) (names []string) {
	for _, status := range pod.Status.ResourceClaimStatuses {
		if status.ResourceClaimName != nil {
			names = append(names, *status.ResourceClaimName)
		}
	}
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
		names = append(names, status.ResourceClaimName)
	}
	return names
}

// ClaimsOverQuota gives the refusal of each quota that has no room for some new claims of one namespace together.
func (s *Server) ClaimsOverQuota(claims ...*resourcev1.ResourceClaim) (refusals []cause.Cause) {
	if len(claims) == 0 {
		return nil
	}
	s.WithGates(func() {
		for _, tracked := range s.quotasOf(claims[0].Namespace).quotas {
			var usage corev1.ResourceList
			for _, claim := range claims {
				usage = quota.Add(usage, tracked.usage(s, newEntry(claim)))
			}
			if short := tracked.shortfalls(usage); short != nil {
				never := slices.ContainsFunc(short, func(s cause.Shortfall) bool { return s.Needed.Cmp(s.Hard) > 0 })
				refusals = append(refusals, cause.Cause{Rule: cause.QuotaExceeded, Related: tracked.ref(), Shortfalls: short, Transient: !never})
			}
		}
	})
	return refusals
}

// DeviceCountFields are the fields of a claim that make up its use of a quota's key.
func (s *Server) DeviceCountFields(claim *resourcev1.ResourceClaim, key corev1.ResourceName) (fields []string) {
	counted := strings.TrimSuffix(string(key), corev1.ResourceClaimsPerClass)
	if class := s.deviceClasses().GetDeviceClass(corev1.ResourceName(strings.TrimPrefix(string(key), corev1.DefaultResourceRequestsPrefix))); class != nil {
		counted = class.Name
	}
	add := func(path, class string, mode resourcev1.DeviceAllocationMode) {
		if class == counted && mode == resourcev1.DeviceAllocationModeAll {
			fields = append(fields, path+".allocationMode")
		} else if class == counted {
			fields = append(fields, path+".count")
		}
	}
	for i, request := range claim.Spec.Devices.Requests {
		if e := request.Exactly; e != nil {
			add(fmt.Sprintf("spec.devices.requests[%d].exactly", i), e.DeviceClassName, e.AllocationMode)
		}
		for j, sub := range request.FirstAvailable {
			add(fmt.Sprintf("spec.devices.requests[%d].firstAvailable[%d]", i, j), sub.DeviceClassName, sub.AllocationMode)
		}
	}
	return fields
}

// DeviceClassServing returns the class whose devices stand for an extended resource, or nil.
// Before 1.36 that is an optional feature, and only a class that names a resource shows it to be on.
func (s *Server) DeviceClassServing(name corev1.ResourceName) *resourcev1.DeviceClass {
	class := s.deviceClasses().GetDeviceClass(name)
	if class != nil && s.minor < 36 && class.Spec.ExtendedResourceName == nil {
		return nil
	}
	return class
}

func (s *Server) deviceClasses() *extendedresourcecache.ExtendedResourceCache {
	classes := extendedresourcecache.NewExtendedResourceCache(klog.Logger{})
	for _, class := range List[resourcev1.DeviceClass](s, "") {
		classes.OnAdd(class, true)
	}
	return classes
}

// claimEvaluator is built apart from the others, since NewEvaluators would tie it to the feature gates of one moment.
func (s *Server) claimEvaluator() quota.Evaluator {
	noOtherClaims := func(string, types.UID) ([]*resourcev1.ResourceClaim, error) { return nil, nil }
	return evaluators.NewResourceClaimEvaluator(nil, s.deviceClasses(), claimOwners{server: s}, noOtherClaims)
}

// claimOwners finds the pod that has paid for a claim's extended resources already. Its interface is nil: only Get is called.
type claimOwners struct {
	corelisters.PodNamespaceLister
	server    *Server
	namespace string
}

func (o claimOwners) Pods(namespace string) corelisters.PodNamespaceLister {
	o.namespace = namespace
	return o
}

func (o claimOwners) Get(name string) (*corev1.Pod, error) {
	if pod := Get[corev1.Pod](o.server, o.namespace, name); pod != nil {
		return pod, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("pods"), name)
}

// checkAdminAccess is the one rule of claims that needs their namespace, which the strategies cannot be given.
func (r *request) checkAdminAccess() {
	if r.kind.gvk.Group != resourcev1.GroupName || r.old != nil {
		return
	}
	namespace := Get[corev1.Namespace](r.Server, "", r.at.namespace)
	if namespace == nil || namespace.Labels[resourcev1.DRAAdminNamespaceLabelKey] == "true" {
		return
	}
	walk(nil, r.asManifest(r.object).Object["spec"], func(steps []any, name string, value any) {
		if request, _ := value.(map[string]any); name == "exactly" && request["adminAccess"] == true {
			r.add(cause.Cause{
				Rule: cause.DeviceAdminAccess, Detail: resourcev1.DRAAdminNamespaceLabelKey,
				Fields: []string{"spec." + pathOf(steps).Child("adminAccess").String()},
			})
		}
	})
}
