package apiserver_test

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

const team = "{kind: Namespace, metadata: {name: team}}"

var helm = apiserver.ApplyOptions{Manager: "helm"}

func manifest(t testing.TB, changes string) *unstructured.Unstructured {
	return example(t, "team", changes)
}

// holding is a snapshot of examples. It is complete if team is among them.
func holding(t testing.TB, documents ...string) *snapshot.Snapshot {
	var objects []*unstructured.Unstructured
	for _, document := range documents {
		objects = append(objects, manifest(t, document))
	}
	snap, err := snapshot.New("team", objects...)
	must(t, err)
	return snap
}

func expectUnchecked(t *testing.T, server *apiserver.Server, wanted ...string) {
	t.Helper()
	var got []string
	for _, unchecked := range server.Unchecked() {
		got = append(got, unchecked.What)
	}
	for _, what := range wanted {
		if !slices.Contains(got, what) {
			t.Errorf("unchecked is %q, without %q", got, what)
		}
	}
	if len(wanted) == 0 && len(got) > 0 {
		t.Errorf("unchecked is %q, want none", got)
	}
}

func TestSnapshotAndManifestStayUnchanged(t *testing.T) {
	snap := holding(t, team, "{kind: Deployment}", "{kind: Service}", "{kind: ResourceQuota, spec: {hard: {services: 5}}}")
	var before, after bytes.Buffer
	must(t, snap.Write(&before, true))
	sent := manifest(t, "{kind: Deployment, spec: {replicas: 3}}")
	original := sent.DeepCopy()

	server := apiserver.New(snap, "team")
	expect(t, server.Apply(sent, helm).Findings, nil)
	if !server.Delete(snapshot.Service, "team", "app") || len(server.List(snapshot.Service, "")) != 0 {
		t.Error("the Service was not deleted")
	}

	must(t, snap.Write(&after, true))
	if diff := cmp.Diff(before.String(), after.String()) + cmp.Diff(original, sent); diff != "" {
		t.Error(diff)
	}
}

func TestServedKindsFollowTheVersion(t *testing.T) {
	for _, c := range []struct {
		version, api string
		served       bool
	}{
		{"v1.24.3", "policy/v1beta1/PodDisruptionBudget", true},
		{"v1.25.0-eks-1", "policy/v1beta1", false},
		{"1.24", "policy/v1beta1/PodSecurityPolicy", true},
		{"v1.33.0", "resource.k8s.io/v1", false},
		{"v1.33.0", "resource.k8s.io/v1beta2", false},
		{"v1.34.3", "resource.k8s.io/v1/ResourceClaim", true},
		{"v1.34.3", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy", false},
		{"", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy", true},
	} {
		if slices.Contains(apiserver.DefaultAPIs(c.version), c.api) != c.served {
			t.Errorf("%s in %q: want served=%v", c.api, c.version, c.served)
		}
	}
	snap := holding(t, team, "{kind: CustomResourceDefinition}")
	if !slices.Contains(apiserver.APIVersions(snap), "team.example.com/v1/Widget") {
		t.Error("a snapshot's CRD is not in its API list")
	}
	snap.Version = "v1.24.0"
	server := apiserver.New(snap, "team")
	expect(t, server.Apply(manifest(t, "{kind: PodDisruptionBudget, apiVersion: policy/v1beta1}"), helm).Findings, nil)
	expect(t, server.VersionNotes(), nil, "1.24")
}

// A Service's name may begin with a digit only behind a gate that is off in 1.34.
func TestVersionsRunSideBySide(t *testing.T) {
	var wg sync.WaitGroup
	for i := range 40 {
		snap, want := holding(t, team), []string(nil)
		if i%2 == 0 {
			snap.Version, want = "v1.34.3", []string{"api/invalid"}
		}
		service := manifest(t, "{kind: Service, metadata: {name: 7zip}}")
		wg.Go(func() {
			for range 10 {
				expect(t, apiserver.New(snap, "team").Apply(service, helm).Findings, want)
			}
		})
	}
	wg.Wait()
}

func TestPartialSnapshotGuessesNoError(t *testing.T) {
	server := apiserver.New(holding(t, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 2}}}"), "team")
	expect(t, server.Apply(manifest(t, "{kind: Pod, spec: {serviceAccountName: a, priorityClassName: b, runtimeClassName: c}}"), helm).Findings, []string{"warning quota/unstated"})
	expect(t, server.Apply(manifest(t, "{kind: Widget}"), helm).Findings, nil)
	expect(t, server.Apply(manifest(t, "{kind: Widget, spec: {max: 2}}"), helm).Findings, nil)
	expect(t, server.Apply(manifest(t, "{kind: Service, spec: {type: NodePort, ipFamilyPolicy: RequireDualStack, ports: [{port: 80, nodePort: 30001}]}}"), helm).Findings, nil)
	expectUnchecked(t, server, "namespaces", "limitranges", "serviceaccounts", "priorityclasses", "runtimeclasses", "validatingadmissionpolicies",
		"the use of ResourceQuota app", "the fields of team.example.com/v1/Widget", "node ports in other namespaces")

	tooLarge := manifest(t, "{kind: Pod, metadata: {name: large}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 3}}}]}}")
	expect(t, server.Apply(tooLarge, helm).Findings, []string{"quota/exceeded"})
}

func TestApplyWithoutManagedFields(t *testing.T) {
	const rolling = "{kind: Deployment, spec: {replicas: 2, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}"
	options := apiserver.ApplyOptions{Manager: "helm", Previous: manifest(t, rolling)}
	recreate := manifest(t, "{kind: Deployment, spec: {replicas: 3, strategy: {type: Recreate}}}")

	untouched := apiserver.New(holding(t, team, rolling), "team")
	expect(t, untouched.Apply(recreate, options).Findings, nil)
	expectUnchecked(t, untouched)

	scaled := apiserver.New(holding(t, team, strings.Replace(rolling, "replicas: 2", "replicas: 5", 1)), "team")
	expect(t, scaled.Apply(recreate, options).Findings, nil)
	expectUnchecked(t, scaled, "field conflicts on Deployment app")
}

func TestSecretDataStaysUnknownAndUnquoted(t *testing.T) {
	server := apiserver.New(holding(t, team, `{kind: Secret, immutable: true, metadata: {annotations: {berth.sh/redacted: "true"}}, data: {a: ""}}`), "team")
	expect(t, server.Apply(manifest(t, "{kind: Secret, immutable: true, stringData: {a: b}}"), helm).Findings, nil)
	expectUnchecked(t, server, "changes to immutable Secret app")

	for _, secret := range []string{"{kind: Secret, stringData: {pin: 271828}}", `{kind: Secret, data: {pin: "271828!"}}`} {
		findings := server.Apply(manifest(t, secret), helm).Findings
		expect(t, findings, []string{"api/wrong-type"})
		if text := findings[0].Message + strings.Join(findings[0].Notes, ""); strings.Contains(text, "271828") {
			t.Errorf("Secret data in %q", text)
		}
	}
}

func TestOtherNamespacesStayUnnamed(t *testing.T) {
	const ports = "spec: {type: NodePort, ports: [{port: 80, nodePort: 30001}]}}"
	server := apiserver.New(holding(t, team, "{kind: Service, metadata: {namespace: rivals, name: plan}, "+ports), "team")
	expect(t, server.Apply(manifest(t, "{kind: Service, "+ports), helm).Findings, []string{"api/node-port-in-use"}, `allocated to a Service in another namespace"`)
}

func TestClaimResize(t *testing.T) {
	const bound = "{kind: PersistentVolumeClaim, spec: {storageClassName: app}, status: {phase: Bound, capacity: {storage: 1Gi}}}"
	sized := func(size string) *unstructured.Unstructured {
		return manifest(t, "{kind: PersistentVolumeClaim, spec: {storageClassName: app, resources: {requests: {storage: "+size+"}}}}")
	}
	plain := apiserver.New(holding(t, team, bound, "{kind: StorageClass}"), "team")
	expect(t, plain.Apply(sized("2Gi"), helm).Findings, []string{"upgrade/claim-resize"}, "from 1Gi to 2Gi")

	elastic := apiserver.New(holding(t, team, bound, "{kind: StorageClass, allowVolumeExpansion: true}", "{kind: ResourceQuota, spec: {hard: {requests.storage: 2Gi}}}"), "team")
	expect(t, elastic.Apply(sized("500Mi"), helm).Findings, []string{"upgrade/immutable-field"})
	expect(t, elastic.Apply(sized("3Gi"), helm).Findings, []string{"quota/exceeded"}, "needs 2Gi, 1Gi of 2Gi used")
	expect(t, elastic.Apply(sized("2Gi"), helm).Findings, nil)

	unknown := apiserver.New(holding(t, bound), "team")
	expect(t, unknown.Apply(sized("2Gi"), helm).Findings, nil)
	expectUnchecked(t, unknown, "storageclasses")
}

func TestDefaultClasses(t *testing.T) {
	server := apiserver.New(holding(t, team,
		`{kind: StorageClass, metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`,
		`{kind: IngressClass, metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`,
		"{kind: PriorityClass, globalDefault: true}"), "team")
	for _, object := range []string{"{kind: PersistentVolumeClaim, spec: {storageClassName: null}}", "{kind: Ingress}", "{kind: Pod}"} {
		expect(t, server.Apply(manifest(t, object), helm).Findings, nil)
	}
	got := []string{
		*apiserver.Get[corev1.PersistentVolumeClaim](server, "team", "app").Spec.StorageClassName,
		*apiserver.Get[networkingv1.Ingress](server, "team", "app").Spec.IngressClassName,
		apiserver.Get[corev1.Pod](server, "team", "app").Spec.PriorityClassName,
	}
	if diff := cmp.Diff([]string{"app", "app", "team"}, got); diff != "" {
		t.Error(diff)
	}
	expect(t, server.Apply(manifest(t, "{kind: PriorityClass, metadata: {name: second}, globalDefault: true}"), helm).Findings, []string{"reference/conflict"})
}

func TestNamespaces(t *testing.T) {
	server := apiserver.New(holding(t, team, "{kind: Namespace, metadata: {name: old}, status: {phase: Terminating}}"), "team")
	expect(t, server.Apply(manifest(t, "{kind: Pod, metadata: {namespace: old}}"), helm).Findings, []string{"reference/namespace-terminating"})
	expect(t, server.Apply(manifest(t, "{kind: Namespace, metadata: {name: new}}"), helm).Findings, nil)
	expect(t, server.Apply(manifest(t, "{kind: Pod, metadata: {namespace: new}}"), helm).Findings, nil)
}

func TestUncertainPoliciesOnlyWarn(t *testing.T) {
	byUser := `{kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "request.userInfo.username == 'ada'"}]}}`
	server := apiserver.New(holding(t, team, byUser, "{kind: ValidatingAdmissionPolicyBinding}"), "team")
	expect(t, server.Apply(manifest(t, "{kind: Pod}"), helm).Findings, []string{"warning security/policy-denied"}, "who deploys")

	server = apiserver.New(holding(t, team, `{kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "false"}]}}`), "team")
	expect(t, server.Apply(manifest(t, "{kind: ValidatingAdmissionPolicyBinding}"), helm).Findings, nil)
	expect(t, server.Apply(manifest(t, "{kind: Pod}"), helm).Findings, []string{"warning security/policy-denied"}, "the chart itself")
}

func TestObjectSize(t *testing.T) {
	server := apiserver.New(holding(t, team), "team")
	large := manifest(t, "{kind: ControllerRevision}")
	large.Object["data"] = map[string]any{"text": strings.Repeat("x", 2<<20)}
	expect(t, server.Apply(large, helm).Findings, []string{"api/too-large"})
}

func TestDuplicates(t *testing.T) {
	a, b := manifest(t, "{kind: ConfigMap, data: {tenant: a}}"), manifest(t, "{kind: ConfigMap, data: {tenant: b}}")
	expect(t, apiserver.Duplicates([]*unstructured.Unstructured{a, a, manifest(t, "{kind: Secret}")}), nil)
	expect(t, apiserver.Duplicates([]*unstructured.Unstructured{a, b, b}), []string{"warning api/duplicate-object"})
}
