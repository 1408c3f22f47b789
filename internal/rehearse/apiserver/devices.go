package apiserver

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/apis/core"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/berth-sh/berth/internal/cause"
)

var (
	claimTemplateKind = schema.GroupKind{Group: resourcev1.GroupName, Kind: "ResourceClaimTemplate"}
	resourceClaims    = schema.GroupResource{Group: resourcev1.GroupName, Resource: "resourceclaims"}
)

// usageEvaluator is evaluatorFor, with the devices that pods get through ResourceClaimTemplates.
func (s *Server) usageEvaluator(resource schema.GroupResource) quota.Evaluator {
	if resource.String() == "pods" {
		return podsWithDevices{s.evaluatorFor(resource), s}
	}
	return s.evaluatorFor(resource)
}

// PodUsage is what a pod holds of one ResourceQuota of its namespace, with the ResourceClaims that are made for it.
// It is nil if the quota's scopes do not match the pod.
func (s *Server) PodUsage(pod *corev1.Pod, quotaName string) corev1.ResourceList {
	for _, tracked := range s.quotasOf(cmp.Or(pod.Namespace, s.namespace)).quotas {
		if tracked.quota.Name == quotaName {
			return tracked.usage(s, newEntry(pod))
		}
	}
	return nil
}

// claimEvaluator is built apart from the others, since NewEvaluators would tie it to the feature gates of one moment.
func (s *Server) claimEvaluator() quota.Evaluator {
	classes := extendedresourcecache.NewExtendedResourceCache(klog.Background())
	for _, class := range List[resourcev1.DeviceClass](s, "") {
		classes.OnAdd(class, true)
	}
	return evaluators.NewResourceClaimEvaluator(nil, classes, nil, nil)
}

// podsWithDevices charges a pod for its templates' claims. A cluster admits the pod and refuses the claim, but the
// claim comes and goes with the pod, and the pod never starts without it.
type podsWithDevices struct {
	quota.Evaluator
	server *Server
}

func (p podsWithDevices) MatchingResources(keys []corev1.ResourceName) []corev1.ResourceName {
	devices := slices.DeleteFunc(slices.Clone(keys), func(key corev1.ResourceName) bool { return !countsDevices(key) })
	return append(p.Evaluator.MatchingResources(keys), devices...)
}

func countsDevices(key corev1.ResourceName) bool {
	return strings.HasSuffix(string(key), corev1.ResourceClaimsPerClass)
}

func (p podsWithDevices) Matches(q *corev1.ResourceQuota, pod runtime.Object) (bool, error) {
	if matches, err := p.Evaluator.Matches(q, pod); matches || err != nil {
		return matches, err
	}
	return generic.Matches(q, pod, p.MatchingResources, generic.MatchesNoScopeFunc)
}

func (p podsWithDevices) Usage(object runtime.Object) (corev1.ResourceList, error) {
	usage, err := p.Evaluator.Usage(object)
	pod, _ := object.(*corev1.Pod)
	if internal, ok := object.(*core.Pod); ok && len(internal.Spec.ResourceClaims) > 0 {
		pod = versionedPod(internal)
	}
	if err != nil || pod == nil || !evaluators.QuotaV1Pod(pod, clock.RealClock{}) {
		return usage, err
	}
	for _, claim := range pod.Spec.ResourceClaims {
		if claim.ResourceClaimTemplateName != nil {
			usage = quota.Add(usage, p.server.templateUsage(key{pod.Namespace, *claim.ResourceClaimTemplateName}))
		}
	}
	return usage, nil
}

// templateUsage also finds a template that an upgrade has deleted, since the old pods still hold its claims.
func (s *Server) templateUsage(at key) corev1.ResourceList {
	found := s.find(claimTemplateKind, at)
	if stored := s.snap.Get(claimTemplateKind, at.namespace, at.name); stored != nil {
		found = cmp.Or(found, s.fromSnapshot(stored))
	}
	if found == nil {
		return nil
	}
	template, ok := found.typed().(*resourcev1.ResourceClaimTemplate)
	if !ok {
		return nil
	}
	usage, _ := s.claimEvaluator().Usage(&resourcev1.ResourceClaim{Spec: template.Spec.Spec})
	delete(usage, evaluators.ClaimObjectCountName)
	return usage
}

// checkAdminAccess is the one rule of claims that needs their namespace, which the strategies cannot be given.
func (r *request) checkAdminAccess() {
	namespace := Get[corev1.Namespace](r.Server, "", r.at.namespace)
	if r.kind.gvk.Group != resourcev1.GroupName || r.old != nil || namespace.Labels[resourcev1.DRAAdminNamespaceLabelKey] == "true" {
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
