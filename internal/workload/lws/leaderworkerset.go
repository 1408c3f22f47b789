// Package lws is the model of the LeaderWorkerSet operator.
package lws

import (
	"cmp"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	lwsPrefix = "leaderworkerset.sigs.k8s.io/"
	// revisionSuffix is as long as what a StatefulSet adds to its name, for a label of its pods.
	revisionSuffix = "-0123456789"
)

// LeaderWorkerSet runs groups of a leader and its workers.
var LeaderWorkerSet = live(operator.Kind(workload.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "leaderworkerset.x-k8s.io", Version: "v1", Kind: "LeaderWorkerSet"},
	Resource:         "leaderworkersets", PodLabel: lwsPrefix + "name",
	Makes: []schema.GroupKind{{Group: "apps", Kind: "StatefulSet"}},
}, lwsPrefix, lwsFields, planLeaderWorkerSet))

var lwsFields = operator.Understood{
	"spec":                      {"replicas", "leaderWorkerTemplate", "rolloutStrategy", "startupPolicy", "networkConfig"},
	"spec.leaderWorkerTemplate": {"leaderTemplate", "workerTemplate", "size", "restartPolicy"},
	"spec.networkConfig":        {"subdomainPolicy"},
	"spec.rolloutStrategy":      {"type", "rollingUpdateConfiguration"},
	"spec.rolloutStrategy.rollingUpdateConfiguration": {"maxSurge", "maxUnavailable"},
}

type leaderWorkerSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int32 `json:"replicas"`
		Group    struct {
			Size   *int32                  `json:"size"`
			Leader *corev1.PodTemplateSpec `json:"leaderTemplate"`
			Worker corev1.PodTemplateSpec  `json:"workerTemplate"`
		} `json:"leaderWorkerTemplate"`
		Strategy struct {
			Rolling struct {
				MaxSurge       intstr.IntOrString  `json:"maxSurge"`
				MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
			} `json:"rollingUpdateConfiguration"`
		} `json:"rolloutStrategy"`
		Network struct {
			SubdomainPolicy string `json:"subdomainPolicy"`
		} `json:"networkConfig"`
	} `json:"spec"`
	Status struct {
		Replicas int `json:"replicas"`
		Ready    int `json:"readyReplicas"`
		Updated  int `json:"updatedReplicas"`
	} `json:"status"`
}

func planLeaderWorkerSet(s, old *leaderWorkerSet) (*operator.Plan, error) {
	err := s.accepted()
	if err != nil {
		return nil, err
	}
	plan := &operator.Plan{Objects: s.objects()}
	if plan.PodSets, err = s.podSets(); err != nil || old == nil {
		return plan, err
	}
	if equality.Semantic.DeepEqual(old.Spec.Group, s.Spec.Group) && old.Status.Updated >= old.Status.Replicas {
		return plan, nil
	}
	surge, unavailable := s.limits()
	switch {
	case surge > 0:
		return nil, errors.New("a rollout with maxSurge")
	case s.groups() > 1 && old.Status.Ready < s.groups():
		return nil, errors.New("a rollout while groups are missing or not ready")
	}
	plan.Rollout = &operator.Rollout{IndexLabel: lwsPrefix + "group-index", Groups: s.groups(), AtOnce: unavailable}
	return plan, nil
}

func (s *leaderWorkerSet) groups() int { return int(ptr.Deref(s.Spec.Replicas, 1)) }
func (s *leaderWorkerSet) size() int   { return int(ptr.Deref(s.Spec.Group.Size, 1)) }

func (s *leaderWorkerSet) leader() *corev1.PodTemplateSpec {
	return cmp.Or(s.Spec.Group.Leader, &s.Spec.Group.Worker)
}

// limits are in groups, and negative if they cannot be read.
func (s *leaderWorkerSet) limits() (surge, unavailable int) {
	rolling := s.Spec.Strategy.Rolling
	surge, surgeErr := intstr.GetScaledValueFromIntOrPercent(&rolling.MaxSurge, s.groups(), true)
	unavailable, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(rolling.MaxUnavailable, ptr.To(intstr.FromInt32(1))), s.groups(), false)
	if surgeErr != nil || err != nil {
		return -1, -1
	}
	return surge, unavailable
}

func (s *leaderWorkerSet) accepted() error {
	surge, unavailable := s.limits()
	switch {
	case s.groups() < 0 || s.groups() > operator.MaxObjects || s.size() < 1:
		return fmt.Errorf("%d groups of %d pods", s.groups(), s.size())
	case surge < 0 || unavailable < 0 || surge+unavailable == 0 && s.groups() > 0:
		return errors.New("a rollout strategy that could replace no group")
	case len(validation.IsDNS1035Label(fmt.Sprint(s.Name, "-", s.groups(), revisionSuffix))) > 0:
		return errors.New("a name that may not fit into the labels of its pods")
	case cmp.Or(s.Spec.Network.SubdomainPolicy, "Shared") != "Shared":
		return errors.New("a Service for each group")
	}
	const setLabels = "statefulset.kubernetes.io/"
	return cmp.Or(operator.RejectPlacementBy(s.leader(), lwsPrefix, setLabels), operator.RejectPlacementBy(&s.Spec.Group.Worker, lwsPrefix, setLabels))
}

// objects has one StatefulSet for all leaders, and one for each group's workers. They are here for quotas and policies.
func (s *leaderWorkerSet) objects() []operator.Object {
	statefulSet := func(name string, replicas int, template *corev1.PodTemplateSpec) operator.Object {
		own := labels.Set{lwsPrefix + "name": s.Name}
		set := &appsv1.StatefulSet{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(s.Labels, own)},
			Spec:       appsv1.StatefulSetSpec{Replicas: ptr.To(int32(replicas)), ServiceName: s.Name, Selector: metav1.SetAsLabelSelector(own), Template: *template},
		}
		set.Spec.Template.Labels = labels.Merge(template.Labels, own)
		return operator.Object{Object: set}
	}
	objects := []operator.Object{operator.HeadlessService(s.Name), statefulSet(s.Name, s.groups(), s.leader())}
	for group := 0; group < s.groups() && s.size() > 1; group++ {
		objects = append(objects, statefulSet(fmt.Sprint(s.Name, "-", group), s.size()-1, &s.Spec.Group.Worker))
	}
	return objects
}

// podSets leaves out the operator's labels, for which its webhook would refuse the pod of a dry run.
func (s *leaderWorkerSet) podSets() ([]operator.PodSet, error) {
	const path = "spec.leaderWorkerTemplate"
	own := lwsPrefix + "name=" + s.Name
	all, allErr := labels.Parse(own)
	leaders, leadersErr := labels.Parse(own + "," + lwsPrefix + "worker-index=0")
	followers, err := labels.Parse(own + "," + lwsPrefix + "worker-index!=0")
	workers := operator.PodSet{Template: s.Spec.Group.Worker, Selector: all}
	workers.PodSet = workload.PodSet{TemplatePath: path + ".workerTemplate", CountPath: "spec.replicas", Count: s.groups() * s.size()}
	if s.Spec.Group.Leader == nil {
		return []operator.PodSet{workers}, allErr
	}
	workers.Count, workers.Selector = workers.Count-s.groups(), followers
	leader := operator.PodSet{Template: *s.leader(), Selector: leaders}
	leader.PodSet = workload.PodSet{TemplatePath: path + ".leaderTemplate", CountPath: "spec.replicas", Count: s.groups()}
	return []operator.PodSet{leader, workers}, cmp.Or(leadersErr, err)
}
