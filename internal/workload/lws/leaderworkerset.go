// Package lws is the model of the LeaderWorkerSet operator, version 0.10.
package lws

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// The operator's labels and annotations.
const (
	lwsPrefix          = "leaderworkerset.sigs.k8s.io/"
	nameLabel          = lwsPrefix + "name"
	groupIndexLabel    = lwsPrefix + "group-index"
	workerIndexLabel   = lwsPrefix + "worker-index"
	groupKeyLabel      = lwsPrefix + "group-key"
	subgroupIndexLabel = lwsPrefix + "subgroup-index"
	subgroupKeyLabel   = lwsPrefix + "subgroup-key"
	revisionLabel      = lwsPrefix + "template-revision-hash"
	exclusiveGroups    = lwsPrefix + "exclusive-topology"
	exclusiveSubgroups = lwsPrefix + "subgroup-exclusive-topology"
)

const (
	groupPath   = "spec.leaderWorkerTemplate"
	leaderPath  = groupPath + ".leaderTemplate"
	workerPath  = groupPath + ".workerTemplate"
	sizePath    = groupPath + ".size"
	claimsPath  = groupPath + ".volumeClaimTemplates"
	rollingPath = "spec.rolloutStrategy.rollingUpdateConfiguration"
)

var statefulSetKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")

// LeaderWorkerSet runs groups of a leader and its workers.
var LeaderWorkerSet = live(operator.Kind[leaderWorkerSet](workload.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "leaderworkerset.x-k8s.io", Version: "v1", Kind: "LeaderWorkerSet"},
	Resource:         "leaderworkersets", PodLabel: nameLabel, Makes: []schema.GroupKind{statefulSetKind.GroupKind()}, Default: fillRequired,
	Names: []string{
		"spec.startupPolicy", "spec.rolloutStrategy.type", "spec.networkConfig.subdomainPolicy",
		groupPath + ".restartPolicy", groupPath + ".subGroupPolicy.subGroupPolicyType",
	},
}, operator.Understood{
	"spec":                 {"replicas", "leaderWorkerTemplate", "rolloutStrategy", "startupPolicy", "networkConfig"},
	groupPath:              {"leaderTemplate", "workerTemplate", "size", "restartPolicy", "subGroupPolicy", "volumeClaimTemplates", "persistentVolumeClaimRetentionPolicy"},
	"spec.networkConfig":   {"subdomainPolicy"},
	"spec.rolloutStrategy": {"type", "rollingUpdateConfiguration"},
	rollingPath:            {"maxSurge", "maxUnavailable", "partition"},
}))

type leaderWorkerSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int32        `json:"replicas"`
		Group    groupTemplate `json:"leaderWorkerTemplate"`
		Startup  string        `json:"startupPolicy"`
		Strategy struct {
			Rolling rollingUpdate `json:"rollingUpdateConfiguration"`
		} `json:"rolloutStrategy"`
		Network struct {
			SubdomainPolicy string `json:"subdomainPolicy"`
		} `json:"networkConfig"`
	} `json:"spec"`
}

type groupTemplate struct {
	Size          *int32                                                 `json:"size"`
	Leader        *corev1.PodTemplateSpec                                `json:"leaderTemplate"`
	Worker        corev1.PodTemplateSpec                                 `json:"workerTemplate"`
	RestartPolicy string                                                 `json:"restartPolicy"`
	Subgroups     *subgroupPolicy                                        `json:"subGroupPolicy"`
	Claims        []corev1.PersistentVolumeClaim                         `json:"volumeClaimTemplates"`
	Retention     appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy"`
}

type subgroupPolicy struct {
	Type string `json:"subGroupPolicyType"`
	Size int    `json:"subGroupSize"`
}

func (p *subgroupPolicy) excludesLeader() bool { return p.Type == "LeaderExcluded" }

type rollingUpdate struct {
	MaxSurge       intstr.IntOrString  `json:"maxSurge"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	Partition      int                 `json:"partition"`
}

func fillRequired(manifest map[string]any, _ bool) {
	spec, _ := manifest["spec"].(map[string]any)
	if network, stated := spec["networkConfig"].(map[string]any); stated && network["subdomainPolicy"] == nil {
		network["subdomainPolicy"] = "Shared"
	}
}

func (s *leaderWorkerSet) SetDefaults() {
	spec, group := &s.Spec, &s.Spec.Group
	spec.Replicas, group.Size = cmp.Or(spec.Replicas, ptr.To[int32](1)), cmp.Or(group.Size, ptr.To[int32](1))
	spec.Strategy.Rolling.MaxUnavailable = cmp.Or(spec.Strategy.Rolling.MaxUnavailable, new(intstr.FromInt32(1)))
	spec.Network.SubdomainPolicy = cmp.Or(spec.Network.SubdomainPolicy, "Shared")
	operator.SetPodDefaults(group.Leader)
	operator.SetPodDefaults(&group.Worker)
	if group.Subgroups != nil {
		group.Subgroups.Type = cmp.Or(group.Subgroups.Type, "LeaderWorker")
	}
	if group.RestartPolicy = cmp.Or(group.RestartPolicy, "RecreateGroupOnPodRestart"); group.RestartPolicy == "Default" {
		group.RestartPolicy = "None"
	}
}

func (s *leaderWorkerSet) groups() int { return int(*s.Spec.Replicas) }
func (s *leaderWorkerSet) size() int   { return int(*s.Spec.Group.Size) }

func (s *leaderWorkerSet) leader() *corev1.PodTemplateSpec {
	return cmp.Or(s.Spec.Group.Leader, &s.Spec.Group.Worker)
}

// known is false where a snapshot withholds the spec.
func (s *leaderWorkerSet) known() bool { return s != nil && len(s.leader().Spec.Containers) > 0 }

// PodSets has one for the leaders only if they have a template of their own.
func (s *leaderWorkerSet) PodSets() []workload.PodSet {
	set := func(template string, each int) workload.PodSet {
		return workload.PodSet{TemplatePath: template, CountPath: "spec.replicas", GroupPath: sizePath, StrategyPath: rollingPath, Count: max(0, s.groups()) * max(0, each)}
	}
	if s.Spec.Group.Leader == nil {
		return []workload.PodSet{set(workerPath, s.size())}
	}
	return []workload.PodSet{set(leaderPath, 1), set(workerPath, s.size()-1)}
}

func (s *leaderWorkerSet) Play(w *workload.Workload, before *leaderWorkerSet) {
	if s.validate(w); before != nil {
		s.validateUpdate(w, before)
	}
	if !operator.Refused(w) {
		newController(w, s).adopt(before)
	}
}
