package lifecycle

import (
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workspace"
)

// queueMember is a sharer with a member's kubeconfig.
type queueMember struct {
	sharer
	client dynamic.Interface
}

func (s sharer) member() queueMember {
	var issued workspace.Kubeconfig
	s.Do("POST /bindings/sandbox/kubeconfig", nil).Want(http.StatusOK).Into(&issued)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(issued.Kubeconfig))
	s.must(err)
	config.QPS = -1
	return queueMember{s, dynamic.NewForConfigOrDie(config)}
}

func (m queueMember) api(resource string) dynamic.ResourceInterface {
	kind := schema.ParseGroupResource(resource).WithVersion("v1")
	if kind.Group == "kueue.x-k8s.io" {
		kind.Version = "v1beta2"
	}
	return m.client.Resource(kind).Namespace(m.Name)
}

var onlyAsked = []string{metav1.DryRunAll}

func (m queueMember) create(manifest string, dryRun []string) (*unstructured.Unstructured, error) {
	sent := &unstructured.Unstructured{}
	m.must(yaml.Unmarshal([]byte(manifest), sent))
	resource, _ := meta.UnsafeGuessKindToResource(sent.GroupVersionKind())
	_, err := m.client.Resource(resource).Namespace(m.Name).Create(m.t.Context(), sent, metav1.CreateOptions{DryRun: dryRun})
	return sent, err
}

func (m queueMember) patch(resource, name, patch string) (*unstructured.Unstructured, error) {
	text, err := yaml.YAMLToJSON([]byte(patch))
	m.must(err)
	return m.api(resource).Patch(m.t.Context(), name, types.MergePatchType, text, metav1.PatchOptions{DryRun: onlyAsked})
}

// refused wants the refusal that names a thing, or none for "".
func (m queueMember) refused(what, request string, err error) {
	m.t.Helper()
	if what == "" && err != nil || what != "" && !strings.Contains(fmt.Sprint(err), "would get round the queue of workspace "+m.Name+" with "+what) {
		m.t.Errorf("%s\nwant %q refused, and the cluster says: %v", request, what, err)
	}
}

func barePod(metadata string, gpus int, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: bare, %s}, spec: {%s containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: %d}}}]}}`, metadata, spec, gpus)
}

func jobWith(metadata string, gpus int) string {
	return strings.Replace(cardJob("bare", gpus), "{name: bare}", "{name: bare, "+metadata+"}", 1)
}

// queueHolds finds the borrower with a pod and a Job that wait, and the owner with pods that run.
func queueHolds(owner, borrower sharer) {
	// This makes a default request of no GPU, which Kueue would count in place of the Job's limit.
	capped := guaranteeOf(6)
	capped["limits"] = object{"container": object{"max": object{"nvidia.com/gpu": "4"}}}
	owner.Do("PUT /bindings/sandbox", capped).Want(http.StatusOK)
	owner.platform.Cluster.Apply(owner.t, owner.Name, cardJob("small", 1))
	owner.awaitPods("own own small")
	owner.awaitQuotas("2, 6+2 uses 7")
	m := owner.member()
	clusterAndCheckRefuseTheSame(m)
	nothingGoesUncounted(m)
	ownersCannotBeForged(m)
	admittedPodsStayKueues(m)
	whatWaitsStaysSo(borrower.member())
	owner.mergeBeside("jobs.batch", "small", "")
	owner.awaitPods("own own")
}

func clusterAndCheckRefuseTheSame(m queueMember) {
	const k = "kueue.x-k8s.io/"
	terms := grant.Terms{Workspace: m.Name, Queued: true, Accelerators: []string{"nvidia.com/gpu"}}
	for manifest, want := range map[string]string{
		barePod("", 1, "terminationGracePeriodSeconds: 3600,"):                                                                             "",
		barePod("", 0, "terminationGracePeriodSeconds: 3601,"):                                                                             "",
		barePod("", 1, "terminationGracePeriodSeconds: 3601,"):                                                                             "a grace period of more than 3600 seconds",
		barePod("labels: {"+k+"queue-name: default}", 1, ""):                                                                               "",
		barePod("labels: {"+k+"queue-name: other}", 0, ""):                                                                                 "",
		barePod("labels: {"+k+"queue-name: other}", 1, ""):                                                                                 k + "queue-name",
		barePod("labels: {"+k+"prebuilt-workload-name: a}", 1, ""):                                                                         k + "prebuilt-workload-name",
		barePod("labels: {"+k+"pod-group-name: a}, annotations: {"+k+"pod-group-total-count: '1'}", 0, ""):                                 k + "pod-group-name",
		barePod("labels: {"+k+"queue-name: default, "+k+"managed: 'true'}, annotations: {"+k+"pod-suspending-parent: statefulset}", 1, ""): k + "pod-suspending-parent",
		jobWith("", 1): "",
		jobWith("finalizers: [example.com/keep], labels: {"+k+"queue-name: other}", 0): "",
		jobWith("finalizers: [example.com/keep]", 1):                                   "finalizers",
		jobWith("labels: {"+k+"queue-name: other}", 1):                                 k + "queue-name",
		jobWith("labels: {"+k+"prebuilt-workload-name: a}", 1):                         k + "prebuilt-workload-name",
		jobWith("annotations: {"+k+"elastic-job: 'true'}", 1):                          k + "elastic-job",
	} {
		sent, err := m.create(manifest, onlyAsked)
		m.refused(want, manifest, err)
		var refusals []grant.Refusal
		if terms.JudgesJob(sent.GroupVersionKind().GroupKind()) {
			refusals = terms.JudgeJob(sent, nil)
		} else {
			pod, err := snapshot.As[corev1.Pod](sent)
			m.must(err)
			refusals = terms.JudgePod(pod, nil, nil)
		}
		var names []string
		for _, refusal := range refusals {
			names = append(names, refusal.Name)
		}
		same(m.t, want, strings.Join(names, " "))
	}
	values := object{"objects": []string{jobWith("finalizers: [example.com/keep]", 1)}}
	m.Do("POST /checks", object{"name": "bare", "chart": "charts/objects", "values": values}).Want(http.StatusOK, `"verdict":"fails"`, grant.BypassCode).Without("ask an admin", "admission/")
}

// nothingGoesUncounted sends the Workload that Kueue would write for a kind whose requests Berth does not fill in.
func nothingGoesUncounted(m queueMember) {
	one := corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
	for want, resources := range map[string]corev1.ResourceRequirements{"": {Limits: one, Requests: one}, "a limit and no request of nvidia.com/gpu": {Limits: one}} {
		request := &unstructured.Unstructured{}
		m.must(yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: bare},
  spec: {podSets: [{name: main, count: 1, template: {spec: {containers: [{name: a, image: a, resources: %s}]}}}]}}`, toJSON(m.t, resources)), request))
		_, err := m.kueue("workloads").Namespace(m.Name).Create(m.t.Context(), request, metav1.CreateOptions{DryRun: onlyAsked})
		m.refused(want, "a Workload", err)
		same(m.t, want != "", len(grant.Terms{Queued: true}.JudgeRequests(resources, one)) > 0)
	}
}

func ownersCannotBeForged(m queueMember) {
	job := metav1.GetControllerOf(new(m.podOf("small")))
	ownedByJob := fmt.Sprintf("ownerReferences: [{apiVersion: batch/v1, kind: Job, name: small, uid: %s, controller: true}]", job.UID)
	for manifest, want := range map[string]string{
		barePod(ownedByJob, 1, ""): "a pod that Kueue does not hold back",
		barePod(ownedByJob+", labels: {kueue.x-k8s.io/queue-name: default, kueue.x-k8s.io/managed: 'true'}", 1, ""): "a pod that Kueue does not hold back",
		barePod("annotations: {kueue.x-k8s.io/pod-suspending-parent: deployment}", 1, ""):                           "a pod that Kueue does not hold back",
		jobWith(ownedByJob, 1): "a job that another workload owns",
	} {
		_, err := m.create(manifest, nil)
		m.refused(want, manifest, err)
	}
	_, err := m.create(barePod("", 1, "nodeName: gpu-1,"), onlyAsked)
	contains(m.t, fmt.Sprint(err), "nodeName")

	m.t.Log("nor can a controller be made to do it")
	_, err = m.create(strings.Replace(cardServer("ReplicaSet", "forged", 1, 1), "{name: forged}", "{name: forged, "+ownedByJob+"}", 1), nil)
	m.must(err)
	sandboxtest.Eventually(m.t, func() error {
		set, err := m.api("replicasets.apps").Get(m.t.Context(), "forged", metav1.GetOptions{})
		if err == nil && !strings.Contains(fmt.Sprint(set.Object["status"]), "a pod that Kueue does not hold back") {
			return fmt.Errorf("its status is %v", set.Object["status"])
		}
		return err
	})
}

func admittedPodsStayKueues(m queueMember) {
	own, ofJob := m.podOf("own").Name, m.podOf("small").Name
	for _, c := range []struct{ resource, name, patch, want string }{
		{"pods", own, `metadata: {labels: {app: other, debug: "yes"}}`, ""},
		{"pods", own, `metadata: {labels: {kueue.x-k8s.io/managed: null}}`, "kueue.x-k8s.io/managed"},
		{"pods", own, `metadata: {annotations: {kueue.x-k8s.io/pod-suspending-parent: statefulset}}`, "kueue.x-k8s.io/pod-suspending-parent"},
		{"pods", own, `metadata: {finalizers: null}`, "finalizers"},
		{"pods", ofJob, `metadata: {labels: {debug: "yes"}}`, ""},
		{"pods", ofJob, `metadata: {labels: {batch.kubernetes.io/controller-uid: other}}`, "batch.kubernetes.io/controller-uid"},
		{"pods", ofJob, `metadata: {ownerReferences: null}`, "ownerReferences"},
		{"jobs.batch", "small", `metadata: {labels: {debug: "yes"}}`, ""},
		{"jobs.batch", "small", `metadata: {finalizers: [orphan]}`, "finalizers"},
	} {
		_, err := m.patch(c.resource, c.name, c.patch)
		m.refused(c.want, c.patch, err)
	}
	for _, c := range []struct {
		resource, name string
		options        metav1.DeleteOptions
		want           string
	}{
		{"jobs.batch", "small", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}, ""},
		{"jobs.batch", "small", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}, "orphaned pods"},
		{"jobs.batch", "small", metav1.DeleteOptions{}, "orphaned pods"},
		{"pods", own, metav1.DeleteOptions{}, ""},
		{"pods", own, metav1.DeleteOptions{GracePeriodSeconds: new(int64(86400))}, "a grace period"},
	} {
		c.options.DryRun = onlyAsked
		m.refused(c.want, c.options.String(), m.api(c.resource).Delete(m.t.Context(), c.name, c.options))
	}
	for grace, want := range map[int64]string{30: "", 86400: "a grace period"} {
		eviction := object{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"name": own}, "deleteOptions": object{"gracePeriodSeconds": grace}}
		_, err := m.api("pods").Create(m.t.Context(), &unstructured.Unstructured{Object: eviction}, metav1.CreateOptions{DryRun: onlyAsked}, "eviction")
		m.refused(want, "an eviction", err)
	}
}

func whatWaitsStaysSo(m queueMember) {
	_, err := m.patch("pods", "store-0", `spec: {schedulingGates: null}`)
	m.refused("schedulingGates", "ungating", err)
	job, err := m.patch("jobs.batch", "train", `spec: {suspend: false}`)
	m.must(err)
	same(m.t, any(true), job.Object["spec"].(object)["suspend"])

	m.t.Log("a grant of Kueue's kinds changes nothing")
	granted := guaranteeOf(0)
	granted["grants"] = object{"kinds": []string{"*.kueue.x-k8s.io"}}
	m.Do("PUT /bindings/sandbox", granted).Want(http.StatusOK)
	requests, err := m.api("workloads.kueue.x-k8s.io").List(m.t.Context(), metav1.ListOptions{})
	m.must(err)
	_, err = m.patch("workloads.kueue.x-k8s.io", requests.Items[0].GetName(), `spec: {priority: 1000}`)
	m.refused("a change to workloads", "a higher priority", err)
	m.refused("a change to localqueues", "deleting the queue", m.api("localqueues.kueue.x-k8s.io").Delete(m.t.Context(), "default", metav1.DeleteOptions{DryRun: onlyAsked}))
}
