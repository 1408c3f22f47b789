package ray

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	metricsPort                     = 8080
	autoscalerCPU, autoscalerMemory = "500m", "512Mi"
)

// template is that of a group's pods, with what KubeRay adds to it.
func (c *cluster) template(index int, group groupSpec) *corev1.PodTemplateSpec {
	template, nodeType := group.Template.DeepCopy(), "worker"
	spec := &template.Spec
	if _, elsewhere := group.Params["plasma-directory"]; !elsewhere {
		mountEmptyDir(spec, 0, "shared-mem", "/dev/shm", corev1.StorageMediumMemory)
	}
	if index == 0 {
		nodeType = "head"
		c.completeHead(spec)
	} else {
		c.addWait(spec, group.Template.Spec.Containers[0], groupPath(c.path, index)+".template.spec")
	}
	template.Labels = labels.Set{
		"ray.io/is-ray-node": "yes", "ray.io/identifier": c.name + "-" + nodeType,
		"app.kubernetes.io/name": "kuberay", "app.kubernetes.io/created-by": "kuberay-operator",
	}
	for _, more := range []labels.Set{group.Template.Labels, group.Labels, {rayClusterLabel: c.name, "ray.io/node-type": nodeType, groupLabel: group.Name}} {
		maps.Copy(template.Labels, more)
	}
	c.completeRay(&spec.Containers[0])
	return template
}

func (c *cluster) completeRay(ray *corev1.Container) {
	// A policy may ask for probes. What they run does not matter here.
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	ray.LivenessProbe, ray.ReadinessProbe = cmp.Or(ray.LivenessProbe, probe), cmp.Or(ray.ReadinessProbe, probe)
	// On the host's network, this port allows one Ray pod on each node.
	if !slices.ContainsFunc(ray.Ports, func(port corev1.ContainerPort) bool { return port.Name == "metrics" }) {
		ray.Ports = append(ray.Ports, corev1.ContainerPort{Name: "metrics", ContainerPort: metricsPort})
	}
}

// addWait adds the init container with which a worker waits for the head.
func (c *cluster) addWait(spec *corev1.PodSpec, ray corev1.Container, path string) {
	for _, copied := range []string{".image", ".securityContext", ".volumeMounts"} {
		c.w.Alias(fmt.Sprintf("%s.initContainers[%d]%s", path, len(spec.InitContainers), copied), path+".containers[0]"+copied)
	}
	spec.InitContainers = append(spec.InitContainers, corev1.Container{
		Name: "wait-gcs-ready", Image: ray.Image, ImagePullPolicy: ray.ImagePullPolicy,
		SecurityContext: ray.SecurityContext.DeepCopy(), Resources: corev1.ResourceRequirements{Requests: amounts("200m", "256Mi"), Limits: amounts("200m", "256Mi")},
	})
}

func (c *cluster) completeHead(spec *corev1.PodSpec) {
	if ft := c.spec.FaultTolerance; ft != nil {
		c.addVariable(spec, "REDIS_USERNAME", ft.Username, ".gcsFaultToleranceOptions.redisUsername")
		c.addVariable(spec, "REDIS_PASSWORD", ft.Password, ".gcsFaultToleranceOptions.redisPassword")
	}
	if auth := c.spec.Auth; auth.Mode == "token" && auth.SecretName != "" {
		token := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: auth.SecretName}, Key: "auth_token"}
		c.addVariable(spec, "RAY_AUTH_TOKEN", &corev1.EnvVar{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: token}}, ".authOptions.secretName")
	}
	if c.spec.autoscaled() {
		c.addAutoscaler(spec)
	}
}

// addVariable gives the head a variable whose source has to exist.
func (c *cluster) addVariable(spec *corev1.PodSpec, name string, from *corev1.EnvVar, field string) {
	ray := &spec.Containers[0]
	if from == nil || from.ValueFrom == nil || slices.ContainsFunc(ray.Env, func(own corev1.EnvVar) bool { return own.Name == name }) {
		return
	}
	c.w.Alias(fmt.Sprintf("%s.headGroupSpec.template.spec.containers[0].env[%d]", c.path, len(ray.Env)), c.path+field)
	ray.Env = append(ray.Env, corev1.EnvVar{Name: name, Value: from.Value, ValueFrom: from.ValueFrom})
}

func (c *cluster) addAutoscaler(spec *corev1.PodSpec) {
	options, index := c.spec.Autoscaler, len(spec.Containers)
	c.w.Alias(fmt.Sprintf("%s.headGroupSpec.template.spec.containers[%d]", c.path, index), c.path+".autoscalerOptions")
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, c.name)
	spec.Containers = append(spec.Containers, corev1.Container{
		Name: "autoscaler", Image: cmp.Or(options.Image, spec.Containers[0].Image), ImagePullPolicy: cmp.Or(options.PullPolicy, corev1.PullIfNotPresent),
		Resources:       ptr.Deref(options.Resources, corev1.ResourceRequirements{Requests: amounts(autoscalerCPU, autoscalerMemory), Limits: amounts(autoscalerCPU, autoscalerMemory)}),
		SecurityContext: options.SecurityContext, Env: options.Env, EnvFrom: options.EnvFrom, VolumeMounts: slices.Clone(options.VolumeMounts),
	})
	for _, container := range []int{0, index} {
		mountEmptyDir(spec, container, "ray-logs", "/tmp/ray", corev1.StorageMediumDefault)
	}
}

// autoscalerRemark points out the room that the autoscaler takes without being given any: on the head's node, and in the quota.
func (c *cluster) autoscalerRemark(head bool) *workload.Remark {
	if !c.spec.autoscaled() || c.spec.Autoscaler.Resources != nil {
		return nil
	}
	takes := func(short cause.Shortfall) bool {
		name := string(short.Resource)
		return strings.HasSuffix(name, string(corev1.ResourceCPU)) || strings.HasSuffix(name, string(corev1.ResourceMemory))
	}
	return &workload.Remark{
		Note:  cause.Note{Topic: cause.AutoscalerInHead, Detail: autoscalerCPU + " CPU and " + autoscalerMemory},
		Field: c.path + ".enableInTreeAutoscaling", OnQuota: true,
		Only: func(about cause.Cause) bool {
			return (head || about.InStage("quota")) && slices.ContainsFunc(about.Shortfalls, takes)
		},
	}
}

// mountEmptyDir leaves alone a container that has something at the path. Other containers may rely on the volume.
func mountEmptyDir(spec *corev1.PodSpec, index int, name, path string, medium corev1.StorageMedium) {
	container := &spec.Containers[index]
	if slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.MountPath == path }) {
		return
	}
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
	if !slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}})
	}
}

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}
