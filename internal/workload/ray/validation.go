package ray

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	versions "k8s.io/apimachinery/pkg/util/version"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	maxClusterName = 53
	autoscalerV2   = "RAY_enable_autoscaler_v2"
	ftAnnotation   = "ray.io/ft-enabled"
)

// validator holds a cluster's spec at a path against KubeRay's rules.
type validator struct {
	operator.Validation
	*clusterSpec
	path        string
	annotations map[string]string
}

// validate refuses a name and a cluster's spec, which may be nil, as KubeRay does.
func validate(w *workload.Workload, spec *clusterSpec, path string, maxName int) validator {
	v := validator{operator.Validate(w, cause.ByController), spec, path, w.Object.GetAnnotations()}
	if v.Refuse(len(w.Name) > maxName, "metadata.name", cause.FieldAtMostCharacters, maxName); len(w.Name) <= maxName {
		v.Label("metadata.name", w.Name)
	}
	if spec == nil {
		return v
	}
	for i, group := range spec.groups() {
		v.Refuse(len(group.Template.Spec.Containers) == 0, groupPath(path, i)+".template.spec.containers", cause.FieldRequired, "")
	}
	if spec.known() {
		for i, group := range spec.groups() {
			v.group(group, groupPath(path, i))
			// The name of a worker begins with so much of those of its cluster and its group.
			prefix := strings.ToLower(fmt.Sprintf("%.50s", w.Name+"-"+group.Name))
			v.Refuse(group.pods() > 0 && !operator.Refused(w) && len(validation.IsDNS1123Subdomain(prefix+"-worker")) > 0, groupPath(path, i)+".groupName", cause.FieldMakesBadName, prefix)
		}
		v.autoscaler()
		v.redis()
		v.auth()
	}
	return v
}

func (v validator) group(g groupSpec, path string) {
	v.Refuse(g.Min < 0, path+".minReplicas", cause.FieldAtLeast, 0)
	v.Refuse(g.Min > g.most(), path+".minReplicas", cause.FieldAtMost, path+".maxReplicas")
	for _, param := range []string{"num-cpus", "num-gpus", "memory", "resources"} {
		v.Refuse(g.Params[param] != "" && len(g.Resources) > 0, path+".rayStartParams["+param+"]", cause.FieldExcludes, path+".resources")
	}
	_, labelled := g.Params["labels"]
	v.Refuse(labelled, path+".rayStartParams.labels", cause.FieldForbidden, "")
	v.Refuse(len(metavalidation.ValidateLabels(g.Labels, field.NewPath(path))) > 0, path+".labels", cause.FieldMustBe, "valid Kubernetes labels")
	v.Refuse(g.Suspend && v.autoscaled(), path+".suspend", cause.FieldExcludes, v.path+".enableInTreeAutoscaling")
	v.Refuse(g.IdleTimeout != nil && *g.IdleTimeout < 0, path+".idleTimeoutSeconds", cause.FieldAtLeast, 0)
	v.needsV2(g.IdleTimeout != nil || g.Priority != 0)
	v.needsRay(g.Priority != 0, "2.56.0")
	if policy := g.Template.Spec.RestartPolicy; v.autoscaled() && v.Autoscaler.Version == "v2" && !v.hasRay("2.56.0") {
		v.Refuse(policy != "" && policy != corev1.RestartPolicyNever, path+".template.spec.restartPolicy", cause.FieldMustBe, corev1.RestartPolicyNever)
	}
}

func (v validator) autoscaler() {
	variable, set := v.variable(autoscalerV2)
	v.Refuse(v.v2ByVariable() && !v.autoscaled(), variable, cause.FieldNeeds, v.path+".enableInTreeAutoscaling")
	v.Refuse(set != nil && v.autoscaled() && v.Autoscaler.Version != "", variable, cause.FieldExcludes, v.path+".autoscalerOptions.version")
	v.Refuse(v.Autoscaler.IdleTimeout < 0, v.path+".autoscalerOptions.idleTimeoutSeconds", cause.FieldAtLeast, 0)
	for i, own := range v.Autoscaler.Env {
		v.Refuse(own.Name == "KUBERAY_GEN_AUTOSCALER_START_CMD", fmt.Sprintf("%s.autoscalerOptions.env[%d]", v.path, i), cause.FieldForbidden, "")
	}
	if v.IdleTermination != nil {
		v.Refuse(!v.autoscaled(), v.path+".idleTerminationOptions", cause.FieldNeeds, v.path+".enableInTreeAutoscaling")
		v.needsV2(true)
		v.needsRay(true, "2.60.0")
	}
}

func (v validator) redis() {
	options, params := v.path+".gcsFaultToleranceOptions", v.path+".headGroupSpec.rayStartParams"
	address, hasAddress := v.variable("RAY_REDIS_ADDRESS")
	user, hasUser := v.variable("REDIS_USERNAME")
	v.Refuse(hasUser != nil, user, cause.FieldForbidden, "")
	v.Refuse(v.Head.Params["redis-username"] != "", params+"[redis-username]", cause.FieldForbidden, "")
	if v.FaultTolerance == nil {
		v.Refuse(hasAddress != nil && !strings.EqualFold(v.annotations[ftAnnotation], "true"), address, cause.FieldNeeds, "metadata.annotations["+ftAnnotation+"]")
		return
	}
	password, hasPassword := v.variable("REDIS_PASSWORD")
	v.Refuse(hasAddress != nil, address, cause.FieldExcludes, options)
	v.Refuse(hasPassword != nil, password, cause.FieldExcludes, options)
	v.Refuse(v.Head.Params["redis-password"] != "", params+"[redis-password]", cause.FieldExcludes, options)
	v.Refuse(v.FaultTolerance.Address == "" && !v.embedsStorage(), options+".redisAddress", cause.FieldRequired, "")
	for _, key := range []string{ftAnnotation, "ray.io/external-storage-namespace"} {
		v.Refuse(v.annotations[key] != "", "metadata.annotations["+key+"]", cause.FieldExcludes, options)
	}
}

func (s *clusterSpec) embedsStorage() bool {
	return s.FaultTolerance != nil && s.FaultTolerance.Backend == "rocksdb"
}

func (v validator) auth() {
	path, token := v.path+".authOptions", v.Auth.Mode == "token"
	v.needsRay(token, "2.52.0")
	if v.Auth.Kubernetes {
		v.Refuse(!token, path+".mode", cause.FieldMustBe, "token")
		v.Refuse(v.Auth.SecretName != "", path+".secretName", cause.FieldExcludes, path+".enableK8sTokenAuth")
		v.needsRay(true, "2.55.0")
	}
}

// owned refuses what the cluster of a RayJob or of a RayService may not have. Their operator talks to its dashboard.
func (v validator) owned() {
	v.Refuse(v.Auth.Kubernetes, v.path+".authOptions.enableK8sTokenAuth", cause.FieldForbidden, "")
	v.Refuse(v.IdleTermination != nil, v.path+".idleTerminationOptions", cause.FieldForbidden, "")
	v.Refuse(v.Upgrade.Type != "", v.path+".upgradeStrategy", cause.FieldForbidden, "")
	if v.known() {
		dashboard := slices.ContainsFunc(v.headService("").Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == "dashboard" })
		v.Refuse(!dashboard, v.path+".headGroupSpec.template.spec.containers[0].ports", cause.FieldNeedsPort, "dashboard")
	}
}

// variable finds one of the head's, with its path.
func (v validator) variable(name string) (string, *corev1.EnvVar) {
	env := v.Head.Template.Spec.Containers[0].Env
	if i := slices.IndexFunc(env, func(variable corev1.EnvVar) bool { return variable.Name == name }); i >= 0 {
		return fmt.Sprintf("%s.headGroupSpec.template.spec.containers[0].env[%d]", v.path, i), &env[i]
	}
	return "", nil
}

func (v validator) v2ByVariable() bool {
	_, set := v.variable(autoscalerV2)
	return set != nil && (set.Value == "1" || set.Value == "true")
}

func (v validator) needsV2(needs bool) {
	v.Refuse(needs && v.Autoscaler.Version != "v2" && !v.v2ByVariable(), v.path+".autoscalerOptions.version", cause.FieldMustBe, "v2")
}

func (v validator) needsRay(needs bool, least string) {
	v.Refuse(needs && !v.hasRay(least), v.path+".rayVersion", cause.FieldAtLeast, least)
}

func (s *clusterSpec) hasRay(least string) bool {
	stated, err := versions.ParseGeneric(s.RayVersion)
	return err == nil && stated.AtLeast(versions.MustParseGeneric(least))
}

// modelled is false, with a gap, of a spec that KubeRay accepts and that Berth cannot play.
func (s *clusterSpec) modelled(w *workload.Workload) bool {
	names := map[string]bool{}
	for _, group := range s.groups() {
		if names[group.Name] {
			operator.BeyondModel(w, "two groups of one name")
			return false
		}
		names[group.Name] = true
	}
	if s.embedsStorage() {
		operator.BeyondModel(w, "the rocksdb backend")
		return false
	}
	return !operator.HandedOver(w, s.ManagedBy, kubeRay)
}
