package rehearse_test

import (
	"slices"
	"strings"
	"testing"
)

func TestAnUpgradeOfAnOperatorsKindOnASavedSnapshot(t *testing.T) {
	const (
		surge  = "maxSurge: 1, maxUnavailable: 0"
		policy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: slow}, spec: {
			matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]},
			validations: [{expression: "object.spec.containers[0].env[0].value == 'slow'"}]}}`
		binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: slow},
			spec: {policyName: slow, validationActions: [Deny]}}`
	)
	service, job := rayService("serveConfigV2: apps", 2, 2), rayJob(`entrypoint: train, runtimeEnvYAML: "pip: []"`, 2)
	serving := runningIn("RayService", service, "activeServiceStatus: {rayClusterName: a-old}")
	running := runningIn("RayJob", job, "jobDeploymentStatus: Running")
	disk := func(more string) string {
		return with(jobSet("", 2, 2), "{containers", "{volumes: [{name: d, iscsi: {targetPortal: p, iqn: q, lun: 0"+more+"}}], containers")
	}
	for name, c := range map[string]operatorCase{
		"a RayCluster grows":                    {"7", runningRay(""), ray("", "replicas: 3", 2), kept},
		"a RayCluster grows too far":            {"6", runningRay(""), ray("", "replicas: 3", 2), exceeded + ", " + kept},
		"a RayService has room for any change":  {"10", serving, service, ""},
		"a RayService has room only as it is":   {"5", serving, service, "unchecked, warning quota/rollout-blocked"},
		"a RayService changes without room":     {"7", serving, rayService("", 2, 1), "error quota/rollout-blocked"},
		"a RayJob keeps its cluster":            {"5500m", running, with(job, "replicas: 2", "replicas: 9"), kept},
		"a policy reads a made cluster's texts": {"10", append(serving[1:len(serving):len(serving)], policy, binding), service, ""},
		"groups have room to surge":             {"8", runningLWS(2), lws(rolling(surge), 2, 2, 1), ""},
		"groups have none":                      {"7", runningLWS(2), lws(rolling(surge), 2, 2, 1), "error quota/rollout-blocked"},
		"a JobSet changes":                      {"9", []string{jobSet("", 2, 2)}, jobSet("", 3, 2), immutable},
		"a JobSet may not":                      {"9", []string{disk(", iscsiInterface: default")}, disk(""), "unchecked, warning upgrade/immutable-field"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := saved(t, cluster(t, slices.Concat(operators, withMode("slow", c.before...), []string{node("big", 16), quota(`requests.cpu: "` + c.cpus + `"`)})...))
			expect(t, run(t, snap, manifests(t, withMode("slow", c.manifest)...)), c.want)
		})
	}
}

func TestAnOperatorDoesNotRefuseAPlaceholder(t *testing.T) {
	const edited = `managedFields: [{manager: editor, operation: Update, apiVersion: ray.io/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:runtimeEnvYAML": {}}}}], `
	live := strings.Replace(rayJob(`runtimeEnvYAML: "pip: []"`, 2), "metadata: {", "metadata: {"+edited, 1)
	d := manifests(t, rayJob("", 2))
	d.Options.ServerSide = "true"
	expect(t, run(t, saved(t, cluster(t, append(slices.Clone(operators), live, node("big", 16))...)), d), "unchecked, warning api/operator-refuses")
}
