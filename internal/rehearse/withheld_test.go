package rehearse_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/snapshot"
)

// saved is the snapshot as berth snapshot would write it.
func saved(t *testing.T, whole *snapshot.Snapshot) *snapshot.Snapshot {
	t.Helper()
	var file bytes.Buffer
	if err := whole.Write(&file, false); err != nil {
		t.Fatal(err)
	}
	snap, err := snapshot.Parse("team", &file)
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

// withMode gives every container of the documents a variable, whose value a snapshot withholds.
func withMode(mode string, documents ...string) []string {
	documents = slices.Clone(documents)
	for i := range documents {
		documents[i] = strings.ReplaceAll(documents[i], "{name: main,", "{name: main, env: [{name: MODE, value: "+mode+"}],")
	}
	return documents
}

func TestAnUpgradeOfWithheldObjectsIsPlayedBothWays(t *testing.T) {
	running := app{kind: "Deployment", name: "web", replicas: 1, milliCPU: 1000, image: 1}
	for name, test := range map[string]struct {
		quota, image int
		want         string
	}{
		"there is room for a restart":           {2, 1, ""},
		"only a restart would be blocked":       {1, 1, "unchecked, warning quota/rollout-blocked"},
		"the new image restarts the pod anyway": {1, 2, "error quota/rollout-blocked"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := saved(t, cluster(t, append(withMode("slow", running.running("a")...), node("a", 4), quota(fmt.Sprint("requests.cpu: ", test.quota)))...))
			next := running
			next.image = test.image
			result := run(t, snap, manifests(t, withMode("slow", next.manifest())...))
			expect(t, result, test.want)
			if certain := test.image != running.image; (len(result.Restarts) > 0) != certain {
				t.Errorf("restarts: %v", result.Restarts)
			}
		})
	}
}

// Two ReplicaSets differ only in a withheld annotation after kubectl rollout restart.
func TestAReplicaSetOutOfUseDoesNotPassForTheCurrentOne(t *testing.T) {
	web := app{kind: "Deployment", name: "web", replicas: 1, milliCPU: 1000}
	objects := web.running("a")
	objects = append(objects, strings.NewReplacer("web-old", "web-earlier", "replicas: 1,", "replicas: 0,").Replace(objects[1]))
	for i, at := range map[int]string{0: "noon", 1: "noon", 3: "dawn"} {
		objects[i] = strings.Replace(objects[i], "template: {metadata: {", "template: {metadata: {annotations: {restartedAt: "+at+"}, ", 1)
	}
	snap := saved(t, cluster(t, append(objects, node("a", 4), quota("requests.cpu: 1"))...))
	expect(t, run(t, snap, manifests(t, web.manifest())), "")
}

func TestAWithheldImmutableFieldIsNoError(t *testing.T) {
	const frozen = `{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {%s: slow}}`
	snap := saved(t, cluster(t, fmt.Sprintf(frozen, "mode")))
	expect(t, run(t, snap, manifests(t, fmt.Sprintf(frozen, "mode"))), "unchecked, warning upgrade/immutable-field")
	expect(t, run(t, snap, manifests(t, fmt.Sprintf(frozen, "added"))), "error upgrade/immutable-field")
}

func TestAnUpdateOfAWithheldCustomResource(t *testing.T) {
	const (
		definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
			spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [size], properties: {size: {type: string, %s}}}}}}}]}}`
		widget  = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, %s}, spec: {size: small}}`
		managed = `managedFields: [{manager: %s, operation: Apply, apiVersion: example.com/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:size": {}}}}]`
	)
	for name, test := range map[string]struct{ rule, manager, want string }{
		"that is the deployer's alone":   {"", "kubectl", ""},
		"that another manager has set":   {"", "operator", "unchecked, warning upgrade/field-conflict"},
		"whose definition limits change": {`x-kubernetes-validations: [{rule: "self == oldSelf"}]`, "kubectl", "unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := saved(t, cluster(t, fmt.Sprintf(definition, test.rule), fmt.Sprintf(widget, fmt.Sprintf(managed, test.manager))))
			d := manifests(t, fmt.Sprintf(widget, ""))
			d.Options.ServerSide = "true"
			expect(t, run(t, snap, d), test.want)
		})
	}
}

func TestASavedSnapshotKeepsWhatPoliciesRead(t *testing.T) {
	const (
		policy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: sizes}, spec: {
			paramKind: {apiVersion: v1, kind: ConfigMap},
			matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]},
			validations: [{expression: "object.spec.replicas <= int(params.data.most) + int(namespaceObject.metadata.annotations['example.com/extra'])"}]}}`
		binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: sizes},
			spec: {policyName: sizes, validationActions: [Deny], paramRef: {%s, namespace: other, parameterNotFoundAction: Deny}}}`
		params    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: sizes, namespace: other}, data: {most: "1"}}`
		namespace = `{apiVersion: v1, kind: Namespace, metadata: {name: team, annotations: {example.com/extra: "1"}}}`
	)
	play := func(ref string, replicas int, want string) {
		t.Helper()
		snap := saved(t, cluster(t, node("a", 4), namespace, policy, fmt.Sprintf(binding, ref), params))
		expect(t, run(t, snap, manifests(t, app{kind: "Deployment", name: "web", replicas: replicas}.manifest())), want)
	}
	play("name: sizes", 2, "")
	play("name: sizes", 3, "error security/policy-denied")
	// A binding that takes every ConfigMap does not get them all written.
	play("selector: {}", 2, "unchecked, unchecked, warning security/policy-denied")
}

func TestBerthsOwnPoliciesLeaveNothingUncheckedOnASavedSnapshot(t *testing.T) {
	documents := []string{node("a", 4), `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10, description: For models}`}
	for _, own := range grant.Policies() {
		version := admissionv1.SchemeGroupVersion
		own.Policy.SetGroupVersionKind(version.WithKind("ValidatingAdmissionPolicy"))
		own.Binding.SetGroupVersionKind(version.WithKind("ValidatingAdmissionPolicyBinding"))
		for _, object := range []any{own.Policy, own.Binding} {
			document, err := yaml.Marshal(object)
			if err != nil {
				t.Fatal(err)
			}
			documents = append(documents, string(document))
		}
	}
	expect(t, run(t, saved(t, cluster(t, documents...)), manifests(t, app{kind: "Deployment", name: "web", replicas: 1}.manifest())), "")
}
