// Package ray is the model of KubeRay.
package ray

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// The figures in this file are those of KubeRay 1.8.
const (
	rayClusterLabel = "ray.io/cluster"
	rayHeadGroup    = "headgroup"
	maxRayName      = 53
)

// Cluster is a RayCluster.
var Cluster = liveCluster(operator.Kind(workload.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "ray.io", Version: "v1", Kind: "RayCluster"}, Resource: "rayclusters", PodLabel: rayClusterLabel,
}, "ray.io/", rayFields, planRayCluster))

var rayFields = operator.Understood{
	"spec":                   {"headGroupSpec", "workerGroupSpecs", "rayVersion", "suspend", "enableInTreeAutoscaling", "autoscalerOptions", "headServiceAnnotations"},
	"spec.headGroupSpec":     {"template", "rayStartParams", "serviceType"},
	"spec.workerGroupSpecs":  {"template", "rayStartParams", "groupName", "replicas", "minReplicas", "maxReplicas", "numOfHosts"},
	"spec.autoscalerOptions": {"resources", "securityContext", "image", "imagePullPolicy", "upscalingMode", "idleTimeoutSeconds"},
}

// rayVariables make KubeRay refuse a cluster, unless fields beyond the model go with them.
var rayVariables = []string{"RAY_REDIS_ADDRESS", "REDIS_USERNAME", "RAY_enable_autoscaler_v2"}

type rayCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Head        rayGroup   `json:"headGroupSpec"`
		Workers     []rayGroup `json:"workerGroupSpecs"`
		Suspend     bool       `json:"suspend"`
		Autoscaling bool       `json:"enableInTreeAutoscaling"`
		Autoscaler  struct {
			Image           string                       `json:"image"`
			PullPolicy      corev1.PullPolicy            `json:"imagePullPolicy"`
			Resources       *corev1.ResourceRequirements `json:"resources"`
			SecurityContext *corev1.SecurityContext      `json:"securityContext"`
		} `json:"autoscalerOptions"`
	} `json:"spec"`
}

type rayGroup struct {
	Name        string                 `json:"groupName"`
	Replicas    int32                  `json:"replicas"`
	Min         int32                  `json:"minReplicas"`
	Max         *int32                 `json:"maxReplicas"`
	Hosts       *int32                 `json:"numOfHosts"`
	ServiceType corev1.ServiceType     `json:"serviceType"`
	Params      map[string]string      `json:"rayStartParams"`
	Template    corev1.PodTemplateSpec `json:"template"`
}

func planRayCluster(c, old *rayCluster) (*operator.Plan, error) {
	if err := c.accepted(); err != nil {
		return nil, err
	}
	plan := &operator.Plan{Objects: []operator.Object{operator.HeadlessService(c.Name + "-head-svc")}, PodSets: c.podSets(), Suspended: c.Spec.Suspend}
	if c.Spec.Autoscaling && c.Spec.Head.Template.Spec.ServiceAccountName == "" {
		plan.Objects = append(plan.Objects, operator.Object{Object: &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}})
	}
	if old == nil {
		return plan, nil
	}
	for i, group := range c.groups() {
		plan.PodSets[i].Changed = slices.ContainsFunc(old.groups(), func(earlier rayGroup) bool {
			return earlier.Name == group.Name && !equality.Semantic.DeepEqual([]any{earlier.Template, earlier.Params}, []any{group.Template, group.Params})
		})
	}
	// KubeRay writes its status, and the generation with it, only when a figure there changes.
	plan.MayLag = old.Spec.Suspend == c.Spec.Suspend && old.workers() == c.workers()
	return plan, nil
}

// accepted is an error where KubeRay may leave the cluster alone. What it refuses differs between its versions.
func (c *rayCluster) accepted() error {
	if len(c.Name) > maxRayName || len(validation.IsDNS1035Label(c.Name)) > 0 {
		return fmt.Errorf("a name that is no DNS label of at most %d characters", maxRayName)
	}
	names := map[string]bool{}
	for _, group := range c.groups() {
		switch {
		case len(group.Template.Spec.Containers) == 0:
			return errors.New("a group without containers")
		case names[group.Name] || len(validation.IsDNS1123Label(strings.ToLower(group.Name))) > 0:
			return errors.New("a group whose name is taken, or is no DNS label")
		case group.Params["labels"] != "" || group.Params["redis-username"] != "":
			return errors.New("labels or redis-username among the rayStartParams")
		case group.Min < 0 || group.Min > ptr.Deref(group.Max, math.MaxInt32):
			return errors.New("a minReplicas that is negative or above maxReplicas")
		case cmp.Or(group.ServiceType, corev1.ServiceTypeClusterIP) != corev1.ServiceTypeClusterIP:
			return fmt.Errorf("a head Service of type %s", group.ServiceType)
		}
		names[group.Name] = true
	}
	for _, variable := range c.Spec.Head.Template.Spec.Containers[0].Env {
		if slices.Contains(rayVariables, variable.Name) {
			return fmt.Errorf("the variable %s", variable.Name)
		}
	}
	return nil
}

// groups begins with the head.
func (c *rayCluster) groups() []rayGroup {
	head := c.Spec.Head
	head.Name, head.Replicas = rayHeadGroup, 1
	return append([]rayGroup{head}, c.Spec.Workers...)
}

func (g rayGroup) pods() int {
	return int(min(max(g.Replicas, g.Min), ptr.Deref(g.Max, math.MaxInt32))) * int(max(0, ptr.Deref(g.Hosts, 1)))
}

func (c *rayCluster) workers() (pods int) {
	for _, group := range c.Spec.Workers {
		pods += group.pods()
	}
	return pods
}

func (c *rayCluster) podSets() []operator.PodSet {
	head := c.podSet(c.groups()[0], "head", "spec.headGroupSpec")
	if spec, options := &head.Template.Spec, c.Spec.Autoscaler; c.Spec.Autoscaling {
		spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, c.Name)
		spec.Containers = append(spec.Containers, corev1.Container{
			Name: "autoscaler", Image: cmp.Or(options.Image, spec.Containers[0].Image), ImagePullPolicy: cmp.Or(options.PullPolicy, corev1.PullIfNotPresent),
			Resources: ptr.Deref(options.Resources, guaranteed("500m", "512Mi")), SecurityContext: options.SecurityContext,
		})
	}
	sets := []operator.PodSet{head}
	for i, group := range c.Spec.Workers {
		path := fmt.Sprintf("spec.workerGroupSpecs[%d]", i)
		set := c.podSet(group, "worker", path)
		set.CountPath, set.KeepsSurplus = path+".replicas", c.Spec.Autoscaling
		if group.Min > group.Replicas {
			set.CountPath = path + ".minReplicas"
		}
		spec, ray := &set.Template.Spec, set.Template.Spec.Containers[0]
		spec.InitContainers = append(spec.InitContainers, corev1.Container{
			Name: "wait-gcs-ready", Image: ray.Image, ImagePullPolicy: ray.ImagePullPolicy,
			Resources: guaranteed("200m", "256Mi"), SecurityContext: ray.SecurityContext,
		})
		sets = append(sets, set)
	}
	return sets
}

func (c *rayCluster) podSet(group rayGroup, nodeType, path string) operator.PodSet {
	template := group.Template.DeepCopy()
	identity := labels.Set{rayClusterLabel: c.Name, "ray.io/node-type": nodeType, "ray.io/group": group.Name}
	template.Labels = labels.Set{"ray.io/is-ray-node": "yes", "app.kubernetes.io/name": "kuberay", "app.kubernetes.io/created-by": "kuberay-operator"}
	maps.Copy(template.Labels, labels.Merge(group.Template.Labels, identity))
	// A policy may ask for probes, which KubeRay adds. What they run does not matter here.
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	ray := &template.Spec.Containers[0]
	ray.LivenessProbe, ray.ReadinessProbe = cmp.Or(ray.LivenessProbe, probe), cmp.Or(ray.ReadinessProbe, probe)
	// On the host's network, this port allows one Ray pod on each node.
	if !slices.ContainsFunc(ray.Ports, func(port corev1.ContainerPort) bool { return port.Name == "metrics" }) {
		ray.Ports = append(ray.Ports, corev1.ContainerPort{Name: "metrics", ContainerPort: 8080})
	}
	return operator.PodSet{PodSet: workload.PodSet{TemplatePath: path + ".template", Count: group.pods()}, Template: *template, Selector: labels.SelectorFromValidatedSet(identity)}
}

func guaranteed(cpu, memory string) corev1.ResourceRequirements {
	amounts := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	return corev1.ResourceRequirements{Requests: amounts, Limits: amounts.DeepCopy()}
}
