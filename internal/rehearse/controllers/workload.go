package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/rehearse/operator"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

var (
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSetKind  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	cronJobKind     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	autoscalerKind  = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	replicationKind = schema.GroupKind{Kind: "ReplicationController"}
	deviceClassKind = schema.GroupKind{Group: "resource.k8s.io", Kind: "DeviceClass"}
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	volumeKind      = schema.GroupKind{Kind: "PersistentVolume"}
	classKind       = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
)

// controller is the model of one kind's controller.
type controller interface {
	// sync takes one step towards what the workload wants.
	sync()
	// done reports whether the workload is as far as it is meant to get.
	done() bool
}

// workload is an object that makes pods.
type workload struct {
	*Manager
	key
	ref        report.Object
	controller controller
	// The paths in the object of its pod template, of its count of pods and of its way of replacing them.
	templatePath, replicasPath, strategyPath string
	// replicas is how many pods it wants at once.
	replicas int
	// current makes pods from the applied template; old hold the pods of earlier ones.
	current *podSet
	old     []*podSet
	// blocked is why the controller could not create a ReplicaSet or a claim.
	blocked []report.Finding
	// remarks are findings that hold however the workload ends.
	remarks []report.Finding
	// sample is its first new pod, as the controller sent it.
	sample *corev1.Pod
	// queue is its Kueue queue. suspended says why it makes no pod for now, or is "".
	queue, suspended string
	admission        admission

	finishes  bool // its pods run to completion
	restarts  bool // it replaced a running pod
	blind     bool // the snapshot lacks pods that it is known to have
	capped    bool // it wants more pods than are rehearsed
	unplayed  bool // its pods are left to a queue or another controller
	judged    bool
	abandoned bool
}

// Track hands a stored object to its controller, if it has one. The object before is the one that it replaced, or nil.
func (m *Manager) Track(object, before *unstructured.Unstructured, hook bool) {
	m.openings++
	k := keyOf(object)
	if earlier := m.find(k); earlier != nil {
		if earlier.finishes || k.kind == snapshot.Pod {
			return
		}
		m.forgetAll(k)
	}
	if operator.Models(object.GroupVersionKind()) {
		m.trackOperated(object, before, hook)
		return
	}
	w := &workload{Manager: m, key: k, ref: m.Ref(k.kind.Kind, k.namespace, k.name), templatePath: "spec.template", replicasPath: "spec.replicas"}
	w.queue = queue.NameOf(m.API, object)
	switch k.kind {
	case deploymentKind:
		w.controller = newDeployment(w, object)
	case replicaSetKind, replicationKind:
		w.controller = newReplicas(w, object)
	case statefulSetKind:
		w.controller = newStatefulSet(w, object, before)
	case daemonSetKind:
		w.controller = newDaemonSet(w, object, before)
	case jobKind:
		w.controller = newJob(w, object, before, hook)
	case snapshot.Pod:
		w.controller = newBarePod(w, object, before, hook)
	case claimKind:
		m.trackClaim(k, hook)
	case cronJobKind, autoscalerKind:
		m.later = append(m.later, object)
	}
	if w.controller != nil {
		w.blind = before != nil && (len(w.pods()) == 0 && hadPods(before) || !m.API.Knows(snapshot.Pod, k.namespace))
		m.workloads = append(m.workloads, w)
	}
}

func hadPods(before *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]string{"replicas", "currentNumberScheduled"}, func(field string) bool {
		n, _, _ := unstructured.NestedInt64(before.Object, "status", field)
		return n > 0
	})
}

func (m *Manager) find(k key) *workload {
	if i := slices.IndexFunc(m.workloads, func(w *workload) bool { return w.key == k && !w.abandoned }); i >= 0 {
		return m.workloads[i]
	}
	return nil
}

// forgetAll forgets each pod set of an object.
func (m *Manager) forgetAll(k key) {
	for w := m.find(k); w != nil; w = m.find(k) {
		m.forget(w)
	}
}

// forget undoes what a workload has done, for one that is deleted or stated a second time.
func (m *Manager) forget(w *workload) {
	w.abandoned, w.judged = true, true
	for _, p := range w.pods() {
		if p.adopted {
			m.dequeue(p)
		} else {
			p.delete()
		}
	}
	for _, set := range w.sets() {
		for _, name := range set.finished {
			m.API.Delete(snapshot.Pod, w.key.namespace, name)
		}
	}
}

func (w *workload) sets() []*podSet {
	return append(slices.Clip(w.old), w.current)
}

func (w *workload) pods() []*pod {
	return append(w.oldPods(), w.current.pods...)
}

func (w *workload) oldPods() []*pod {
	var pods []*pod
	for _, set := range w.old {
		pods = append(pods, set.pods...)
	}
	return pods
}

// givesBack ranks workloads by how surely they end up holding less than at their peak.
func (w *workload) givesBack() int {
	switch {
	case w.finishes:
		return 2
	case len(w.old) > 0 || len(w.current.pods) > w.replicas:
		return 1
	}
	return 0
}

func (w *workload) remark(f report.Finding) {
	f.Object = &w.ref
	if !slices.ContainsFunc(w.remarks, func(r report.Finding) bool {
		return r.Code == f.Code && r.Container == f.Container && slices.Equal(r.Fields, f.Fields)
	}) {
		w.remarks = append(w.remarks, f)
	}
}

func controlledBy(object *unstructured.Unstructured) *metav1.OwnerReference {
	return metav1.NewControllerRef(object, object.GroupVersionKind())
}

// typed converts an object that the API server has accepted, which cannot fail unless Berth is at fault.
func typed[T any](m *Manager, object *unstructured.Unstructured) *T {
	converted, err := snapshot.As[T](object)
	if err != nil {
		m.check(err)
		return new(T)
	}
	return converted
}
