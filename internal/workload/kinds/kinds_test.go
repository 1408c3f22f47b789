package kinds_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/controller"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

func template(image string) string {
	return `{metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: ` + image + `}]}}`
}

func apps(kind, name, image, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: a}}, template: %s, %s}}`, kind, name, template(image), spec)
}

func ownedBy(owner string) string {
	return `, ownerReferences: [{apiVersion: v1, kind: Any, uid: a, name: ` + owner + `, controller: true}]`
}

func pod(name, owner string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: ` + name + ownedBy(owner) + `}, spec: {nodeName: node}}`
}

func jobSet(status string) string {
	return `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: a}, status: {` + status + `}, spec: {replicatedJobs: [
		{name: b, replicas: 2, template: {spec: {parallelism: 3, template: ` + template("a") + `}}}]}}`
}

func TestEveryRegistrationIsWhole(t *testing.T) {
	for i, kind := range kinds.All {
		if kinds.All.Get(kind.GroupKind()) != kind || kind.Resource == "" || kind.PodSets == nil || kind.Model == nil {
			t.Errorf("%s is registered twice, or in part", kind.Kind)
		}
		for _, made := range kind.Makes {
			if slices.Index(kinds.All, kinds.All.Get(made)) <= i {
				t.Errorf("%s makes %s, which must be registered after it", kind.Kind, made)
			}
		}
	}
}

func TestPodSets(t *testing.T) {
	for manifest, want := range map[string][]workload.PodSet{
		`{apiVersion: apps/v1, kind: Deployment, spec: {replicas: "two"}}`: {{TemplatePath: "spec.template", CountPath: "spec.replicas", StrategyPath: "spec.strategy", Count: 1}},
		`{apiVersion: batch/v1, kind: Job, spec: {parallelism: 4}}`:        {{TemplatePath: "spec.template", CountPath: "spec.parallelism", Count: 4}},
		`{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}`:               nil,
		`{apiVersion: ray.io/v1alpha1, kind: RayCluster}`:                  nil,
		jobSet(""): {{TemplatePath: "spec.replicatedJobs[0].template.spec.template", CountPath: "spec.replicatedJobs[0].replicas", GroupPath: "spec.replicatedJobs[0].template.spec.parallelism", Count: 6}},
		`{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: a}, spec: {headGroupSpec: {template: ` + template("a") + `},
			workerGroupSpecs: [{groupName: b, minReplicas: 2, numOfHosts: 2, template: ` + template("a") + `}]}}`: {
			{TemplatePath: "spec.headGroupSpec.template", Count: 1},
			{TemplatePath: "spec.workerGroupSpecs[0].template", CountPath: "spec.workerGroupSpecs[0].minReplicas", GroupPath: "spec.workerGroupSpecs[0].numOfHosts", Count: 4},
		},
		`{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: a}, spec: {replicas: 2, leaderWorkerTemplate: {size: 3, workerTemplate: ` + template("a") + `}}}`: {
			{TemplatePath: "spec.leaderWorkerTemplate.workerTemplate", CountPath: "spec.replicas", GroupPath: "spec.leaderWorkerTemplate.size", StrategyPath: "spec.rolloutStrategy.rollingUpdateConfiguration", Count: 6},
		},
	} {
		if diff := cmp.Diff(want, kinds.All.PodSets(parse(t, manifest)[0])); diff != "" {
			t.Errorf("%s: %s", manifest, diff)
		}
	}
}

func TestARollingUpdateKeepsToItsFenceposts(t *testing.T) {
	for _, c := range []struct {
		rolling    string
		room, peak int
		done       bool
	}{
		{"maxSurge: 1, maxUnavailable: 0", 9, 3, true},
		{"maxSurge: 100%, maxUnavailable: 0", 9, 4, true},
		{"maxSurge: 0, maxUnavailable: 10%", 2, 2, true},
		{"maxSurge: 25%, maxUnavailable: 25%", 2, 0, false},
	} {
		room := &cluster{T: t, room: c.room}
		w := room.play(apps("Deployment", "a", "new", "replicas: 2, strategy: {type: RollingUpdate, rollingUpdate: {"+c.rolling+"}}"),
			apps("ReplicaSet", "old"+ownedBy("a"), "old", "replicas: 2"), pod("x", "old"), pod("z", "old"))
		if done := w.Sets[0].Controller.Done(); done != c.done || room.peak != c.peak {
			t.Errorf("%s: done %v with a peak of %d", c.rolling, done, room.peak)
		}
	}
}

// A snapshot that withholds a text shows the running ReplicaSet with another template, under the name of the applied one.
func TestANewReplicaSetTakesAFreeName(t *testing.T) {
	manifest, c := apps("Deployment", "a", "new", "strategy: {type: Recreate}"), &cluster{T: t, room: 9}
	stated := workload.As[appsv1.Deployment](&workload.Workload{Cluster: c}, parse(t, manifest)[0])
	taken := "a-" + controller.ComputeHash(&stated.Spec.Template, nil)
	c.play(manifest)
	if c.play(manifest, apps("ReplicaSet", taken+ownedBy("a"), "withheld", "")); len(c.created) != 2 || c.created[0] != taken || c.created[1] == taken {
		t.Errorf("created %v beside %s", c.created, taken)
	}
}

func TestAStatefulSetMakesEachPodsClaimsFirst(t *testing.T) {
	c := &cluster{T: t, room: 1}
	w := c.play(apps("StatefulSet", "a", "a", "replicas: 3, ordinals: {start: 5}, volumeClaimTemplates: [{metadata: {name: data}}]"))
	if set := w.Sets[0]; !slices.Equal(c.created, []string{"data-a-5", "data-a-6"}) || set.Controller.Done() || set.Current.Refused.Name != "a-6" {
		t.Errorf("created %v", c.created)
	}
}

func TestADaemonSetRunsWhereKubernetesSays(t *testing.T) {
	tainted := func(name, key string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}}}
	}
	c := &cluster{T: t, room: 9, nodes: []*corev1.Node{tainted("cordoned", corev1.TaintNodeUnschedulable), tainted("gpu", "gpu")}}
	if w := c.play(apps("DaemonSet", "a", "a", "")); c.pods != 1 || len(w.Causes) > 0 {
		t.Errorf("%d pods, %+v", c.pods, w.Causes)
	}
	c.nodes = c.nodes[1:]
	if w := c.play(apps("DaemonSet", "a", "a", "")); c.pods != 0 || w.Causes[0].Rule != cause.NoDaemonNodeTolerated || w.Causes[0].Detail != "gpu:NoSchedule" {
		t.Errorf("%d pods, %+v", c.pods, w.Causes)
	}
}

func TestASuspendedJobMakesNoPod(t *testing.T) {
	c := &cluster{T: t, room: 9}
	w := c.play(`{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {suspend: true, template: ` + template("a") + `}}`)
	if set := w.Sets[0]; c.pods != 0 || set.GapIfResumed.Reason != cause.Suspended || w.Causes[0].Rule != cause.JobSuspended {
		t.Errorf("%d pods, %+v", c.pods, w.Causes)
	}
}

func TestAnOperatorMakesItsObjectsAndPods(t *testing.T) {
	c := &cluster{T: t, room: 9}
	if c.play(jobSet("")); c.pods != 6 || !slices.Equal(c.created, []string{"a", "a-b-0", "a-b-1"}) {
		t.Errorf("%d pods, and %v", c.pods, c.created)
	}
	w := c.play(`{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: a}, spec: {tlsOptions: {enabled: true}}}`)
	if want := w.Gap(cause.Pods, cause.OperatorBeyondModel, "spec.tlsOptions"); len(w.Sets) > 0 || !slices.Equal(c.gaps, []cause.Gap{want}) {
		t.Errorf("got %+v", c.gaps)
	}
}
