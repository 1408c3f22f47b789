package ray

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// clusterSpec is a RayCluster's, wherever it is held. It has all the fields whose change makes a new cluster.
type clusterSpec struct {
	Head               groupSpec         `json:"headGroupSpec"`
	Workers            []groupSpec       `json:"workerGroupSpecs"`
	RayVersion         string            `json:"rayVersion"`
	Suspend            bool              `json:"suspend"`
	IdleSuspend        bool              `json:"idleSuspend"`
	IdleTermination    map[string]any    `json:"idleTerminationOptions"`
	ManagedBy          string            `json:"managedBy"`
	Upgrade            upgradeStrategy   `json:"upgradeStrategy"`
	Autoscaling        *bool             `json:"enableInTreeAutoscaling"`
	Autoscaler         autoscalerOptions `json:"autoscalerOptions"`
	ServiceAnnotations map[string]string `json:"headServiceAnnotations"`
	Auth               authOptions       `json:"authOptions"`
	FaultTolerance     *faultTolerance   `json:"gcsFaultToleranceOptions"`
}

// groupSpec is the head's or that of a group of workers.
type groupSpec struct {
	Template  corev1.PodTemplateSpec `json:"template"`
	Params    map[string]string      `json:"rayStartParams"`
	Resources map[string]string      `json:"resources"`
	Labels    map[string]string      `json:"labels"`

	ServiceType corev1.ServiceType `json:"serviceType"`
	Service     *corev1.Service    `json:"headService"`
	HasIngress  bool               `json:"enableIngress"`
	Ingress     struct {
		Host string                    `json:"host"`
		Path string                    `json:"path"`
		TLS  []networkingv1.IngressTLS `json:"tls"`
	} `json:"ingressOptions"`

	Name        string `json:"groupName"`
	Replicas    *int32 `json:"replicas"`
	Min         int32  `json:"minReplicas"`
	Max         *int32 `json:"maxReplicas"`
	Hosts       *int32 `json:"numOfHosts"`
	Suspend     bool   `json:"suspend"`
	IdleTimeout *int32 `json:"idleTimeoutSeconds"`
	Priority    int32  `json:"priority"`
}

type upgradeStrategy struct {
	Type    string         `json:"type"`
	Options map[string]any `json:"clusterUpgradeOptions"`
}

type autoscalerOptions struct {
	Version         string                       `json:"version"`
	UpscalingMode   string                       `json:"upscalingMode"`
	IdleTimeout     int32                        `json:"idleTimeoutSeconds"`
	Image           string                       `json:"image"`
	PullPolicy      corev1.PullPolicy            `json:"imagePullPolicy"`
	Command         []string                     `json:"command"`
	Args            []string                     `json:"args"`
	Resources       *corev1.ResourceRequirements `json:"resources"`
	SecurityContext *corev1.SecurityContext      `json:"securityContext"`
	Env             []corev1.EnvVar              `json:"env"`
	EnvFrom         []corev1.EnvFromSource       `json:"envFrom"`
	VolumeMounts    []corev1.VolumeMount         `json:"volumeMounts"`
}

type authOptions struct {
	Mode       string `json:"mode"`
	SecretName string `json:"secretName"`
	Kubernetes bool   `json:"enableK8sTokenAuth"`
}

type faultTolerance struct {
	Backend   string         `json:"backend"`
	Address   string         `json:"redisAddress"`
	Namespace string         `json:"externalStorageNamespace"`
	Username  *corev1.EnvVar `json:"redisUsername"`
	Password  *corev1.EnvVar `json:"redisPassword"`
}

func (s *clusterSpec) setDefaults() {
	operator.SetPodDefaults(&s.Head.Template)
	operator.SetServiceDefaults(s.Head.Service)
	operator.SetEnvDefaults(s.Autoscaler.Env)
	if s.IdleTermination != nil && s.IdleTermination["policy"] == nil {
		s.IdleTermination["policy"] = "Suspend"
	}
	for i := range s.Workers {
		g := &s.Workers[i]
		g.Replicas, g.Hosts, g.Max = cmp.Or(g.Replicas, new(int32)), cmp.Or(g.Hosts, ptr.To[int32](1)), new(g.most())
		operator.SetPodDefaults(&g.Template)
	}
}

// known is false of a spec that a snapshot withholds, and of one with a group that has no container.
func (s *clusterSpec) known() bool {
	return s != nil && !slices.ContainsFunc(s.groups(), func(g groupSpec) bool { return len(g.Template.Spec.Containers) == 0 })
}

func (s *clusterSpec) autoscaled() bool { return ptr.Deref(s.Autoscaling, false) }

// groups begins with the head.
func (s *clusterSpec) groups() []groupSpec {
	head := s.Head
	head.Name, head.Replicas = rayHeadGroup, ptr.To[int32](1)
	return append([]groupSpec{head}, s.Workers...)
}

// groupPath is where a spec at a path holds one of its groups.
func groupPath(path string, group int) string {
	if group == 0 {
		return path + ".headGroupSpec"
	}
	return fmt.Sprintf("%s.workerGroupSpecs[%d]", path, group-1)
}

func (s *clusterSpec) podSets(path string) (sets []workload.PodSet) {
	for i, group := range s.groups() {
		set := workload.PodSet{TemplatePath: groupPath(path, i) + ".template", Count: group.pods()}
		if i > 0 {
			set.CountPath = groupPath(path, i) + "." + group.countField()
		}
		if group.hosts() > 1 {
			set.GroupPath = groupPath(path, i) + ".numOfHosts"
		}
		sets = append(sets, set)
	}
	return sets
}

func (g groupSpec) hosts() int { return int(max(0, ptr.Deref(g.Hosts, 1))) }

func (g groupSpec) most() int32 { return ptr.Deref(g.Max, math.MaxInt32) }

func (g groupSpec) pods() int {
	if g.Suspend {
		return 0
	}
	return int(max(0, min(max(ptr.Deref(g.Replicas, 0), g.Min), g.most()))) * g.hosts()
}

// countField is the one that decides the number of replicas.
func (g groupSpec) countField() string {
	switch replicas := ptr.Deref(g.Replicas, 0); {
	case g.Min > min(replicas, g.most()):
		return "minReplicas"
	case g.most() < replicas:
		return "maxReplicas"
	}
	return "replicas"
}

// sameShape is true of specs that differ only in what KubeRay leaves out of their hash.
func sameShape(a, b clusterSpec) bool { return equality.Semantic.DeepEqual(a.shape(), b.shape()) }

func (s *clusterSpec) shape() clusterSpec {
	bare := func(g groupSpec) groupSpec {
		g.Replicas, g.Min, g.Max, g.Template.Spec.Tolerations, g.Template.Spec.SchedulingGates = nil, 0, nil, nil, nil
		return g
	}
	shape := *s
	shape.Head, shape.Workers, shape.Upgrade, shape.Suspend = bare(s.Head), slices.Clone(s.Workers), upgradeStrategy{}, false
	for i, group := range shape.Workers {
		shape.Workers[i] = bare(group)
	}
	return shape
}

// sameInQueue is false of a change for which Kueue stops a workload, and queues it again.
func sameInQueue(a, b *clusterSpec) bool {
	return slices.EqualFunc(a.groups(), b.groups(), func(a, b groupSpec) bool {
		x, y := a.Template.Spec, b.Template.Spec
		return a.queuedPods() == b.queuedPods() && equality.Semantic.DeepEqual([]any{x.InitContainers, x.Containers}, []any{y.InitContainers, y.Containers})
	})
}

// queuedPods is Kueue's count, which knows of no bounds.
func (g groupSpec) queuedPods() int { return int(ptr.Deref(g.Replicas, 1)) * max(1, g.hosts()) }
