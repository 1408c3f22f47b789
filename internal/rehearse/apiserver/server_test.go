package apiserver_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-sh/berth/internal/cause"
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

func serve(snap *snapshot.Snapshot, namespace string) *apiserver.Server {
	return apiserver.New(snap).Fork(snap, namespace)
}

// expectGaps takes a gap by its part or, if it is of unread objects, by their kind.
func expectGaps(t *testing.T, server *apiserver.Server, wanted ...cause.Part) {
	t.Helper()
	var got []cause.Part
	for _, gap := range server.Gaps() {
		if gap.Part == cause.Objects {
			gap.Part = cause.Part(gap.Object.Kind.Kind)
		}
		got = append(got, gap.Part)
	}
	if slices.ContainsFunc(wanted, func(part cause.Part) bool { return !slices.Contains(got, part) }) || len(wanted) == 0 && len(got) > 0 {
		t.Errorf("gaps are %q, want %q", got, wanted)
	}
}

// only is the one cause of a result.
func only(t *testing.T, result apiserver.Result) cause.Cause {
	t.Helper()
	if len(result.Causes) != 1 {
		t.Fatalf("want one cause, got %+v", result.Causes)
	}
	return result.Causes[0]
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func inTeam(kind, name string) cause.Ref {
	return cause.Ref{Kind: schema.ParseGroupKind(kind), Namespace: "team", Name: name}
}

func TestSnapshotAndManifestStayUnchanged(t *testing.T) {
	snap := holding(t, team, "{kind: Deployment}", "{kind: Service}", "{kind: ResourceQuota, spec: {hard: {services: 5}}}")
	var before, after bytes.Buffer
	must(t, snap.Write(&before, true))
	sent := manifest(t, "{kind: Deployment, spec: {replicas: 3}}")
	original := sent.DeepCopy()

	server := serve(snap, "team")
	expect(t, server.Apply(sent, helm).Causes, nil)
	if server.Delete(snapshot.Service, "team", "app"); len(server.List(snapshot.Service, "")) != 0 {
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
	server := serve(snap, "team")
	expect(t, server.Apply(manifest(t, "{kind: PodDisruptionBudget, apiVersion: policy/v1beta1}"), helm).Causes, nil)
	equal(t, []cause.Cause{{Rule: cause.ApproximateVersion{Cluster: 24, Rules: 34}, Effect: cause.Informs}}, server.VersionNotes())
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
				expect(t, serve(snap, "team").Apply(service, helm).Causes, want)
			}
		})
	}
	wg.Wait()
}

func TestPartialSnapshotGuessesNoError(t *testing.T) {
	server := serve(holding(t, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 2}}}"), "team")
	expect(t, server.Apply(manifest(t, "{kind: Pod, spec: {serviceAccountName: a, priorityClassName: b, runtimeClassName: c}}"), helm).Causes, []string{"warning quota/unstated"})
	expect(t, server.Apply(manifest(t, "{kind: Widget}"), helm).Causes, nil)
	expect(t, server.Apply(manifest(t, "{kind: Widget, spec: {max: 2}}"), helm).Causes, nil)
	expect(t, server.Apply(manifest(t, "{kind: Service, spec: {type: NodePort, ipFamilyPolicy: RequireDualStack, ports: [{port: 80, nodePort: 30001}]}}"), helm).Causes, nil)
	expectGaps(t, server, "Namespace", "LimitRange", "ServiceAccount", "PriorityClass", "RuntimeClass", "ValidatingAdmissionPolicy",
		cause.UseOfQuota, cause.FieldsOfKind, cause.NodePortsElsewhere)

	tooLarge := manifest(t, "{kind: Pod, metadata: {name: large}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 3}}}]}}")
	expect(t, server.Apply(tooLarge, helm).Causes, []string{"quota/exceeded"})
}

func TestApplyWithoutManagedFields(t *testing.T) {
	const rolling = "{kind: Deployment, spec: {replicas: 2, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}"
	options := apiserver.ApplyOptions{Manager: "helm", Previous: manifest(t, rolling)}
	recreate := manifest(t, "{kind: Deployment, spec: {replicas: 3, strategy: {type: Recreate}}}")

	untouched := serve(holding(t, team, rolling), "team")
	expect(t, untouched.Apply(recreate, options).Causes, nil)
	expectGaps(t, untouched)

	scaled := serve(holding(t, team, strings.Replace(rolling, "replicas: 2", "replicas: 5", 1)), "team")
	expect(t, scaled.Apply(recreate, options).Causes, nil)
	expectGaps(t, scaled, cause.FieldConflicts)
}

func TestSecretDataStaysUnknownAndUnquoted(t *testing.T) {
	server := serve(holding(t, team, `{kind: Secret, immutable: true, metadata: {annotations: {berth.sh/redacted: "true"}}, data: {a: ""}}`), "team")
	expect(t, server.Apply(manifest(t, "{kind: Secret, immutable: true, stringData: {a: b}}"), helm).Causes, nil)
	expectGaps(t, server, cause.ImmutableSecret)

	for _, secret := range []string{"{kind: Secret, stringData: {pin: 271828}}", `{kind: Secret, data: {pin: "271828!"}}`} {
		causes := server.Apply(manifest(t, secret), helm).Causes
		expect(t, causes, []string{"api/wrong-type"})
		if text := fmt.Sprintf("%+v", causes); strings.Contains(text, "271828") {
			t.Errorf("Secret data in %q", text)
		}
	}
}

func TestOtherNamespacesStayUnnamed(t *testing.T) {
	const ports = "spec: {type: NodePort, ports: [{port: 80, nodePort: 30001}]}}"
	server := serve(holding(t, team, "{kind: Service, metadata: {namespace: rivals, name: plan}, "+ports), "team")
	expect(t, server.Apply(manifest(t, "{kind: Service, "+ports), helm).Causes, []string{"api/node-port-in-use"}, `a Service in another namespace has it"`)
}

func TestClaimResize(t *testing.T) {
	const bound = "{kind: PersistentVolumeClaim, spec: {storageClassName: app}, status: {phase: Bound, capacity: {storage: 1Gi}}}"
	sized := func(size string) *unstructured.Unstructured {
		return manifest(t, "{kind: PersistentVolumeClaim, spec: {storageClassName: app, resources: {requests: {storage: "+size+"}}}}")
	}
	plain := serve(holding(t, team, bound, "{kind: StorageClass}"), "team")
	equal(t, cause.ClaimCannotGrow{From: resource.MustParse("1Gi"), To: resource.MustParse("2Gi"), Bound: true}, only(t, plain.Apply(sized("2Gi"), helm)).Rule)

	elastic := serve(holding(t, team, bound, "{kind: StorageClass, allowVolumeExpansion: true}", "{kind: ResourceQuota, spec: {hard: {requests.storage: 2Gi}}}"), "team")
	expect(t, elastic.Apply(sized("500Mi"), helm).Causes, []string{"upgrade/immutable-field"})
	equal(t, []cause.Shortfall{{
		Holder: inTeam("ResourceQuota", "app"), Resource: "requests.storage",
		Needed: resource.MustParse("2Gi"), Free: resource.MustParse("1Gi"), Hard: resource.MustParse("2Gi"),
	}}, only(t, elastic.Apply(sized("3Gi"), helm)).Shortfalls)
	expect(t, elastic.Apply(sized("2Gi"), helm).Causes, nil)

	unknown := serve(holding(t, bound), "team")
	expect(t, unknown.Apply(sized("2Gi"), helm).Causes, nil)
	expectGaps(t, unknown, "StorageClass")
}

func TestDefaultClasses(t *testing.T) {
	server := serve(holding(t, team,
		`{kind: StorageClass, metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`,
		`{kind: IngressClass, metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`,
		"{kind: PriorityClass, globalDefault: true}"), "team")
	for _, object := range []string{"{kind: PersistentVolumeClaim, spec: {storageClassName: null}}", "{kind: Ingress}", "{kind: Pod}"} {
		expect(t, server.Apply(manifest(t, object), helm).Causes, nil)
	}
	got := []string{
		*apiserver.Get[corev1.PersistentVolumeClaim](server, "team", "app").Spec.StorageClassName,
		*apiserver.Get[networkingv1.Ingress](server, "team", "app").Spec.IngressClassName,
		apiserver.Get[corev1.Pod](server, "team", "app").Spec.PriorityClassName,
	}
	if diff := cmp.Diff([]string{"app", "app", "team"}, got); diff != "" {
		t.Error(diff)
	}
	expect(t, server.Apply(manifest(t, "{kind: PriorityClass, metadata: {name: second}, globalDefault: true}"), helm).Causes, []string{"reference/conflict"})
}

func TestNamespaces(t *testing.T) {
	server := serve(holding(t, team, "{kind: Namespace, metadata: {name: old}, status: {phase: Terminating}}"), "team")
	expect(t, server.Apply(manifest(t, "{kind: Pod, metadata: {namespace: old}}"), helm).Causes, []string{"reference/namespace-terminating"})
	expect(t, server.Apply(manifest(t, "{kind: Namespace, metadata: {name: new}}"), helm).Causes, nil)
	expect(t, server.Apply(manifest(t, "{kind: Pod, metadata: {namespace: new}}"), helm).Causes, nil)
}

func TestUncertainPoliciesOnlyWarn(t *testing.T) {
	byUser := `{kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "request.userInfo.username == 'ada'"}]}}`
	server := serve(holding(t, team, byUser, "{kind: ValidatingAdmissionPolicyBinding}"), "team")
	equal(t, []cause.Doubt{{Note: cause.Note{Topic: cause.PolicyReadsUser}}}, only(t, server.Apply(manifest(t, "{kind: Pod}"), helm)).Doubts)

	server = serve(holding(t, team, `{kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "false"}]}}`), "team")
	expect(t, server.Apply(manifest(t, "{kind: ValidatingAdmissionPolicyBinding}"), helm).Causes, nil)
	equal(t, []cause.Doubt{{Note: cause.Note{Topic: cause.PolicyIsNew}}}, only(t, server.Apply(manifest(t, "{kind: Pod}"), helm)).Doubts)
}

func TestObjectSize(t *testing.T) {
	server := serve(holding(t, team), "team")
	large := manifest(t, "{kind: ControllerRevision}")
	large.Object["data"] = map[string]any{"text": strings.Repeat("x", 2<<20)}
	expect(t, server.Apply(large, helm).Causes, []string{"api/too-large"})
}

func TestDuplicates(t *testing.T) {
	a, b := manifest(t, "{kind: ConfigMap, data: {tenant: a}}"), manifest(t, "{kind: ConfigMap, data: {tenant: b}}")
	expect(t, apiserver.Duplicates([]*unstructured.Unstructured{a, a, manifest(t, "{kind: Secret}")}), nil)
	expect(t, apiserver.Duplicates([]*unstructured.Unstructured{a, b, b}), []string{"warning api/duplicate-object"})
}

func TestInvalidHasTheValueAndWhatIsSupported(t *testing.T) {
	c := only(t, serve(holding(t, team), "team").Apply(manifest(t, "{kind: Pod, spec: {restartPolicy: always}}"), helm))
	equal(t, inTeam("Pod", "app"), c.Object)
	equal(t, cause.Invalid{
		FieldError: cause.FieldError{Field: "spec.restartPolicy", Type: field.ErrorTypeNotSupported},
		Value:      "always", Supported: []string{"Always", "OnFailure", "Never"},
	}, c.Rule)
}

func TestMissingObjectIsRelated(t *testing.T) {
	c := only(t, serve(holding(t, team), "team").Apply(manifest(t, "{kind: Pod, spec: {serviceAccountName: robot}}"), helm))
	equal(t, []any{cause.MissingServiceAccount, inTeam("ServiceAccount", "robot")}, []any{c.Rule, c.Related})
}

func TestNodePortOutOfRangeHasItsOwnRule(t *testing.T) {
	service := manifest(t, "{kind: Service, spec: {type: NodePort, ports: [{port: 80, nodePort: 8080}]}}")
	equal(t, cause.NodePortOutOfRange, only(t, serve(holding(t, team), "team").Apply(service, helm)).Rule)
}

func TestStrictKubectlBlocksOnAnUnknownField(t *testing.T) {
	for _, strict := range []bool{false, true} {
		misspelt := manifest(t, "{kind: ConfigMap, date: {}}")
		result := serve(holding(t, team), "team").PatchAsKubectl(misspelt, misspelt, strict)
		if only(t, result).Rule != cause.UnknownField || result.Refused() != strict || result.Object == nil {
			t.Errorf("strict=%v gave %+v", strict, result)
		}
	}
}

func TestARefusedPlaceholderIsMarked(t *testing.T) {
	for policy, marked := range map[string]bool{"berth-withheld": true, "Sometimes": false} {
		pod := manifest(t, "{kind: Pod, spec: {restartPolicy: "+policy+"}}")
		equal(t, marked, only(t, serve(holding(t, team), "team").Apply(pod, helm)).HasNote(cause.QuotesPlaceholder))
	}
}

func TestAClusterIPInUseNamesItsService(t *testing.T) {
	server := serve(holding(t, team, "{kind: Service, spec: {clusterIP: 10.0.0.7}}"), "team")
	c := only(t, server.Apply(manifest(t, "{kind: Service, metadata: {name: other}, spec: {clusterIP: 10.0.0.7}}"), helm))
	equal(t, []any{cause.ClusterIPInUse, []string{"spec.clusterIP"}, inTeam("Service", "app")}, []any{c.Rule, c.Fields, c.Notes[0].Object})
}
