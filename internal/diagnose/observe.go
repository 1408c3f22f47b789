package diagnose

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/report"
)

// readTimeout bounds one reading of a cluster that has stopped answering.
const readTimeout = 30 * time.Second

// observation is a revision and the namespaces it is in, at one moment. Findings follow from it with no more I/O.
type observation struct {
	*revision
	deployments  []*appsv1.Deployment
	replicaSets  []*appsv1.ReplicaSet
	statefulSets []*appsv1.StatefulSet
	daemonSets   []*appsv1.DaemonSet
	jobs         []*batchv1.Job
	cronJobs     []*batchv1.CronJob
	pods         []*corev1.Pod
	claims       []*corev1.PersistentVolumeClaim
	quotas       []*corev1.ResourceQuota
	services     []*corev1.Service
	endpoints    []*discoveryv1.EndpointSlice
	ingresses    []*networkingv1.Ingress
	events       []*corev1.Event

	// refused are the kinds that the identity may not list.
	refused   sets.Set[string]
	workloads []*workload
	eventsOf  map[types.UID][]*corev1.Event
}

func (r *Release) observe(ctx context.Context) (*observation, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	latest, err := r.latest(ctx)
	if err != nil {
		return nil, err
	}
	o := &observation{revision: latest, refused: sets.New[string]()}
	reading := &reading{observation: o}
	reading.group, reading.ctx = errgroup.WithContext(ctx)
	reading.group.SetLimit(16)
	for namespace, kinds := range latest.kindsByNamespace() {
		reading.namespace(r.client, namespace, kinds)
	}
	if err := reading.group.Wait(); err != nil {
		return nil, err
	}
	o.indexEvents()
	o.findWorkloads()
	return o, nil
}

func (r *revision) kindsByNamespace() map[string]sets.Set[string] {
	kinds := map[string]sets.Set[string]{}
	for _, d := range r.objects {
		if kinds[d.namespace] == nil {
			kinds[d.namespace] = sets.New[string]()
		}
		kinds[d.namespace].Insert(d.GetKind())
	}
	return kinds
}

type reading struct {
	*observation
	ctx   context.Context
	group *errgroup.Group
	mu    sync.Mutex
}

func (r *reading) namespace(client kubernetes.Interface, ns string, kinds sets.Set[string]) {
	core, apps, batch := client.CoreV1(), client.AppsV1(), client.BatchV1()
	pods := kinds.HasAny(workloadKinds...)
	list(r, "Deployment", kinds.Has("Deployment"), apps.Deployments(ns).List, &r.deployments)
	list(r, "ReplicaSet", kinds.HasAny("Deployment", "ReplicaSet"), apps.ReplicaSets(ns).List, &r.replicaSets)
	list(r, "StatefulSet", kinds.Has("StatefulSet"), apps.StatefulSets(ns).List, &r.statefulSets)
	list(r, "DaemonSet", kinds.Has("DaemonSet"), apps.DaemonSets(ns).List, &r.daemonSets)
	list(r, "Job", kinds.HasAny("Job", "CronJob"), batch.Jobs(ns).List, &r.jobs)
	list(r, "CronJob", kinds.Has("CronJob"), batch.CronJobs(ns).List, &r.cronJobs)
	list(r, "Pod", pods, core.Pods(ns).List, &r.pods)
	list(r, "ResourceQuota", pods, core.ResourceQuotas(ns).List, &r.quotas)
	list(r, "PersistentVolumeClaim", pods || kinds.Has("PersistentVolumeClaim"), core.PersistentVolumeClaims(ns).List, &r.claims)
	list(r, "Event", pods || kinds.Has("PersistentVolumeClaim"), core.Events(ns).List, &r.events)
	list(r, "Service", kinds.Has("Service"), core.Services(ns).List, &r.services)
	list(r, "EndpointSlice", kinds.Has("Service"), client.DiscoveryV1().EndpointSlices(ns).List, &r.endpoints)
	list(r, "Ingress", kinds.Has("Ingress"), client.NetworkingV1().Ingresses(ns).List, &r.ingresses)
}

func list[List runtime.Object, Item any](r *reading, kind string, needed bool, call func(context.Context, metav1.ListOptions) (List, error), into *[]Item) {
	if !needed {
		return
	}
	r.group.Go(func() error {
		items, err := call(r.ctx, metav1.ListOptions{})
		r.mu.Lock()
		defer r.mu.Unlock()
		if apierrors.IsForbidden(err) {
			r.refused.Insert(kind)
			return nil
		}
		if err != nil {
			return err
		}
		return meta.EachListItem(items, func(item runtime.Object) error {
			*into = append(*into, item.(Item))
			return nil
		})
	})
}

func (o *observation) unchecked() []report.Unchecked {
	var all []report.Unchecked
	for _, kind := range sets.List(o.refused) {
		all = append(all, report.Unchecked{What: fmt.Sprintf("%s objects", kind), Why: "this identity may not list them"})
	}
	return all
}

// named returns the object of that name, or nil.
func named[T metav1.Object](objects []T, namespace, name string) (found T) {
	if i := slices.IndexFunc(objects, func(o T) bool { return o.GetName() == name && o.GetNamespace() == namespace }); i >= 0 {
		return objects[i]
	}
	return found
}

func ownedBy[T metav1.Object](objects []T, owner metav1.Object) []T {
	var owned []T
	for _, object := range objects {
		if metav1.IsControlledBy(object, owner) {
			owned = append(owned, object)
		}
	}
	return owned
}
