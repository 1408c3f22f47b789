package diagnose

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/kube/kueue"
	model "github.com/berth-sh/berth/internal/workload"
)

// maxSelections is how many narrow lists of one kind are cheaper than a share of the whole.
const maxSelections = 6

// glance is one Look. Many operations may wait in a namespace, so it reads only the release's own objects where
// selectors find them, shares the other lists, and asks why only if something is not ready.
type glance struct {
	Look
	*observation
	release *Release
	began   time.Time
	// laggards are the objects besides the workloads that are not ready.
	laggards []laggard
	// expired says that a job is gone, and that no event says yet how it ended.
	expired bool
}

func (g *glance) observe(ctx context.Context, whole *revision) error {
	part := *whole
	part.objects = slices.DeleteFunc(slices.Clone(whole.objects), func(d declared) bool {
		if d.hook != nil {
			return g.Hook == nil || d.object != *g.Hook
		}
		return !g.Applied || d.registered != nil && d.registered.Deferred
	})
	g.observation = newObservation(&part)
	if g.evidenceSince = g.Since.Truncate(time.Second); g.Since.IsZero() && whole.Version > 1 {
		g.evidenceSince = whole.Info.LastDeployed.Truncate(time.Second)
	}
	if err := g.read(ctx, g.readWorkloads); err != nil {
		return err
	}
	if g.refused.Has(model.PodKind.Kind) {
		return errors.New("the workspace may not list its pods")
	}
	for namespace, objects := range part.byNamespace() {
		requests := shared(g, namespace, "Workload.kueue", fresh, g.release.requestLister(namespace))
		if err := g.release.readRelated(ctx, g.observation, namespace, objects, requests); err != nil {
			return err
		}
	}
	g.findWorkloads(g.release.kinds)
	g.excuseWorkloads()
	return g.observeRest(ctx)
}

func (g *glance) observeRest(ctx context.Context) error {
	if err := g.read(ctx, g.readCircumstances); err != nil {
		return err
	}
	g.events = slices.DeleteFunc(g.events, g.isOthers())
	g.indexEvents()
	g.addsNodes = g.Autoscaled != nil && slices.ContainsFunc(g.pods(), lacksNode) && g.Autoscaled(ctx)
	g.findRemoved()
	return g.readOthers(ctx)
}

func lacksNode(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }

func (g *glance) read(ctx context.Context, each func(r *reading, namespace string, objects []declared)) error {
	r := newReading(ctx, g.observation)
	for namespace, objects := range g.byNamespace() {
		each(r, namespace, objects)
	}
	return r.group.Wait()
}

func (g *glance) readWorkloads(r *reading, namespace string, objects []declared) {
	narrow := selections(objects, g.release.kinds)
	for kind := range kindsBelow(objects, g.release.kinds) {
		call := g.release.lister(g.release.kinds.Get(kind), namespace)
		if len(narrow[kind]) == 0 || len(narrow[kind]) > maxSelections {
			list(r, kind.Kind, true, shared(g, namespace, kind.String(), fresh, call), r.addLive(kind))
			continue
		}
		for _, selection := range narrow[kind] {
			selected := func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) { return call(ctx, selection) }
			list(r, kind.Kind, true, selected, r.addLive(kind))
		}
	}
}

// selections find a release's workloads by name, and what those make by their selectors. There are none
// if it has custom resources, whose parts only their owners tell.
func selections(objects []declared, kinds model.Registry) map[schema.GroupKind][]metav1.ListOptions {
	found := map[schema.GroupKind][]metav1.ListOptions{}
	for _, d := range objects {
		if !d.builtIn() {
			return nil
		}
		kind := d.workloadKind()
		if kind == nil {
			continue
		}
		found[kind.GroupKind()] = append(found[kind.GroupKind()], metav1.ListOptions{FieldSelector: "metadata.name=" + d.GetName()})
		for made := range kindsBelow([]declared{d}, kinds).Delete(kind.GroupKind()) {
			found[made] = append(found[made], metav1.ListOptions{LabelSelector: d.selector()})
		}
	}
	return found
}

// selector matches at least the pods of one of Kubernetes' own workloads.
func (d declared) selector() string {
	labels, _, _ := unstructured.NestedStringMap(d.Object, "spec", "selector", "matchLabels")
	if manual, _, _ := unstructured.NestedBool(d.Object, "spec", "manualSelector"); d.is("Job") && !manual {
		labels = map[string]string{"job-name": d.GetName()}
	}
	if len(labels) == 0 {
		return ""
	}
	return metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: labels})
}

// readCircumstances reads the claims, and what explains a wait or the absence of a Job.
func (g *glance) readCircumstances(r *reading, ns string, objects []declared) {
	core := g.release.client.CoreV1()
	claims := slices.ContainsFunc(objects, func(d declared) bool { return d.is("PersistentVolumeClaim") })
	explains := !g.Brief && (claims || !g.workloadsDone()) && (g.Overdue || !g.podsTellAll())
	events := recent
	if slices.ContainsFunc(objects, g.mayHaveExpired) {
		events = fresh
	}
	claims = claims || explains && slices.ContainsFunc(g.pods(), lacksNode)
	list(r, "PersistentVolumeClaim", claims, shared(g, ns, "PersistentVolumeClaim", fresh, core.PersistentVolumeClaims(ns).List), into(&r.claims))
	list(r, "ResourceQuota", explains, shared(g, ns, "ResourceQuota", fresh, core.ResourceQuotas(ns).List), into(&r.quotas))
	list(r, "Event", explains || events == fresh, shared(g, ns, "Event", events, core.Events(ns).List), into(&r.events))
}

// podsTellAll is true while the pods only load or work, which is how most of a long wait is spent.
func (g *glance) podsTellAll() bool {
	return g.onlyPodsAreAwaited() && all(g.pods(), func(pod *corev1.Pod) bool {
		return all(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil && c.RestartCount == 0 })
	})
}

// isOthers picks the events that cannot be about the release, which would be costly to sort.
func (g *glance) isOthers() func(*corev1.Event) bool {
	names := sets.New[string]()
	for _, d := range g.objects {
		names.Insert(d.GetName())
	}
	return func(event *corev1.Event) bool {
		about := event.InvolvedObject
		return g.owners[about.UID] == nil && !names.Has(about.Name) && about.Kind != "PersistentVolumeClaim" && event.Reason != "Preempted"
	}
}

func (g *glance) namespacePods(ctx context.Context) ([]corev1.Pod, error) {
	ns := g.release.namespace
	pods, err := shared(g, ns, "recent pods", recent, g.release.client.CoreV1().Pods(ns).List)(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// requestLister lists Kueue's Workloads.
func (r *Release) requestLister(namespace string) requestLister {
	return func(ctx context.Context, _ metav1.ListOptions) ([]*kueue.Workload, error) {
		return kueue.List(ctx, r.dynamic, namespace)
	}
}
