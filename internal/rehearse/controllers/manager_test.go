package controllers_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/batch"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// trainer is a kind that only these tests register. It has a pod set of its own, and makes a Deployment.
var trainer = &workload.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Trainer"},
	Model: func(w *workload.Workload) {
		spec := workload.As[struct {
			Spec struct {
				Setup  corev1.PodTemplateSpec `json:"setup"`
				Server appsv1.DeploymentSpec  `json:"server"`
			} `json:"spec"`
		}](w, w.Object).Spec
		setup := w.Add(workload.PodSet{TemplatePath: "spec.setup", Count: 1}, &spec.Setup, nil)
		setup.Finishes, setup.Controller = true, once{setup.Current}
		w.Play(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: w.Name + "-server"}, Spec: spec.Server}, "spec.server")
	},
}

// once runs one pod to completion.
type once struct{ *workload.Revision }

func (o once) Sync()      { o.Scale(1 - len(o.Succeeded)) }
func (o once) Done() bool { return len(o.Succeeded) > 0 }

var trainerRef = cause.Ref{Kind: trainer.GroupKind(), Namespace: "team", Name: "a"}

func trainerOf(replicas, selector string) string {
	return `{apiVersion: example.com/v1, kind: Trainer, metadata: {name: a, namespace: team}, spec: {
		setup: {spec: {restartPolicy: Never, containers: [{name: a, image: a, resources: {requests: {cpu: 0}}}]}},
		server: {replicas: ` + replicas + `, selector: {matchLabels: {app: ` + selector + `}}, template: ` + template + `}}}`
}

const (
	template = `{metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}}`
	node     = `{apiVersion: v1, kind: Node, metadata: {name: big}, status: {allocatable: {cpu: "8"}}}`
	twoCPUs  = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 2}}}`
)

func parse(t *testing.T, document string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document), object); err != nil {
		t.Fatal(err)
	}
	return object
}

// settled hands a manifest to the controllers of a cluster with some objects.
func settled(t *testing.T, manifest string, cluster ...string) *controllers.Manager {
	objects := []*unstructured.Unstructured{parse(t, `{apiVersion: v1, kind: Namespace, metadata: {name: team}}`)}
	for _, document := range cluster {
		objects = append(objects, parse(t, document))
	}
	snap, err := snapshot.New("team", objects...)
	if err != nil {
		t.Fatal(err)
	}
	before := apiserver.New(snap)
	api := before.Fork(snap, "team")
	m := controllers.New(t.Context(), controllers.Config{
		API: api, Before: before, Scheduler: scheduler.New(snap).Fork(t.Context(), api, scheduler.LeastAllocated), Kinds: append(slices.Clone(kinds.All), trainer),
	})
	object := parse(t, manifest)
	if object.GetKind() == trainer.Kind {
		object.SetUID("trainer")
		api.Put(object)
	} else if object = api.Create(object).Object; object == nil {
		t.Fatal("the manifest is refused")
	}
	m.Track(object, nil, false)
	if m.Settle(); m.Err() != nil {
		t.Fatal(m.Err())
	}
	return m
}

func only(t *testing.T, causes []cause.Cause) cause.Cause {
	t.Helper()
	if len(causes) != 1 {
		t.Fatalf("want one cause, got %+v", causes)
	}
	return causes[0]
}

func TestAWorkloadThatAnotherMakesIsPlayed(t *testing.T) {
	m := settled(t, trainerOf("2", "a"), node, twoCPUs)
	summary := m.Summary()
	if diff := cmp.Diff([]cause.Placement{{Workload: trainerRef, Node: "big", Pods: 2}}, summary.Placements); diff != "" || len(m.Judge().Causes) > 0 {
		t.Error(diff)
	}
	var origins []controllers.Origin
	for _, pod := range summary.Pods {
		origins = append(origins, pod.Origin)
	}
	if diff := cmp.Diff([]controllers.Origin{{Workload: trainerRef, Template: "spec.setup"}, {Workload: trainerRef, Template: "spec.server.template"}}, origins); diff != "" {
		t.Error(diff)
	}
	if m.Delete(trainerRef); len(m.Scheduler.PodsOf("team")) > 0 || !m.API.Quota("team")[0].After.IsZero() {
		t.Errorf("its pods outlive it: %+v", m.API.Quota("team"))
	}
}

func TestWhatBefallsAMadeWorkloadIsBlamedOnTheStatedOne(t *testing.T) {
	c := only(t, settled(t, trainerOf("3", "a"), node, twoCPUs).Judge().Causes)
	want := []string{"spec.server.template.spec.containers[0].resources.requests[cpu]", "spec.server.replicas"}
	if short := c.Shortfalls[0]; c.Rule != cause.QuotaExceeded || c.Object != trainerRef || !slices.Equal(c.Fields, want) ||
		short.Count != 3 || short.Needed.Value() != 3 || short.Free.Value() != 2 || c.Transient {
		t.Errorf("got %+v", c)
	}
	c = only(t, settled(t, trainerOf("1", "other"), node).Judge().Causes)
	if c.Code() != "api/invalid" || c.Object != trainerRef || c.Made.Kind.Kind != "Deployment" || !slices.Contains(c.Fields, "spec.server.template.metadata.labels") {
		t.Errorf("got %+v", c)
	}
}

func TestAWorkloadThatWasMadeEarlierIsUpdated(t *testing.T) {
	server := func(owner string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a-server, namespace: team,
			ownerReferences: [{apiVersion: example.com/v1, kind: Trainer, name: ` + owner + `, uid: trainer, controller: true}]},
			spec: {replicas: 0, selector: {matchLabels: {app: a}}, template: ` + template + `}}`
	}
	m := settled(t, trainerOf("2", "a"), node, twoCPUs, server("a"))
	if causes := m.Judge().Causes; len(causes) > 0 || len(m.Scheduler.PodsOf("team")) != 2 {
		t.Errorf("got %+v and %d pods", causes, len(m.Scheduler.PodsOf("team")))
	}
	if c := only(t, settled(t, trainerOf("3", "a"), node, twoCPUs, server("a")).Judge().Causes); c.Rule != cause.QuotaExceeded || c.Object != trainerRef {
		t.Errorf("got %+v", c)
	}
	if c := only(t, settled(t, trainerOf("2", "a"), node, server("another")).Judge().Causes); c.Rule != cause.AlreadyExists || c.Object != trainerRef {
		t.Errorf("another's workload was taken over: %+v", c)
	}
}

func TestADeferredWorkloadIsTriedOnceAndLeavesNothing(t *testing.T) {
	cron := func(cpu string) string {
		return `{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: {parallelism: 5,
			template: {spec: {restartPolicy: Never, containers: [{name: a, image: a, resources: {requests: {cpu: ` + cpu + `}}}]}}}}}}`
	}
	m := settled(t, cron("2"), node, twoCPUs)
	if causes := append(m.Judge().Causes, m.TryLater()...); len(causes) > 0 || len(m.API.List(batch.Job.GroupKind(), "team"))+len(m.API.List(snapshot.Pod, "team")) > 0 {
		t.Errorf("got %+v", causes)
	}
	c := only(t, settled(t, cron("3"), node, twoCPUs).TryLater())
	if c.Fails() || c.Object.Kind != batch.CronJob.GroupKind() || c.Fields[0] != "spec.jobTemplate.spec.template.spec.containers[0].resources.requests[cpu]" {
		t.Errorf("got %+v", c)
	}
}

func TestAMadeWorkloadComesFromItsController(t *testing.T) {
	const (
		cron = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: {
			template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}`
		policy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {
			matchConstraints: {resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}]},
			validations: [{expression: "!request.userInfo.username.endsWith(':cronjob-controller')"}]}}`
		binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}`
	)
	if c := only(t, settled(t, cron, node, policy, binding).TryLater()); c.Rule != cause.PolicyDenied {
		t.Errorf("got %+v", c)
	}
}

func TestTooManyPodsToPlayAreJudgedByMultiplication(t *testing.T) {
	manifest := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: 5000, selector: {matchLabels: {app: a}}, template: ` + template + `}}`
	c := only(t, settled(t, manifest, `{apiVersion: v1, kind: Node, metadata: {name: big}, status: {allocatable: {cpu: "3000", pods: "9000"}}}`).Judge().Causes)
	if c.Rule != cause.TooManyForNodes || c.Shortfalls[0].Free.Value() != 3000 {
		t.Errorf("got %+v", c)
	}
}

func TestAClaimThatCannotBindHoldsItsPodBack(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]}}`
	c := only(t, settled(t, pod, node).Judge().Causes)
	if c.Rule != (cause.Unmountable{Because: cause.MissingClaim}) || c.Related.Name != "data" || c.Fields[0] != "spec.volumes[0].persistentVolumeClaim.claimName" {
		t.Errorf("got %+v", c)
	}
}
