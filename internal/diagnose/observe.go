package diagnose

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/report"
	model "github.com/berth-sh/berth/internal/workload"
)

// readTimeout bounds one reading of a cluster that has stopped answering.
const readTimeout = 30 * time.Second

// observation is a revision and the namespaces it is in, at one moment. Findings follow from it with no more I/O.
type observation struct {
	*revision
	// live holds the pods, the workloads and what those make.
	live      map[schema.GroupKind][]metav1.Object
	claims    []*corev1.PersistentVolumeClaim
	quotas    []*corev1.ResourceQuota
	services  []*corev1.Service
	endpoints []*discoveryv1.EndpointSlice
	ingresses []*networkingv1.Ingress
	events    []*corev1.Event
	// owners holds all of live, and for a release with custom resources also what owns those.
	owners model.Owners
	// requests are Kueue's Workloads. They and deviceClaims are read only where some object calls for them.
	requests     []*kueue.Workload
	hasKueue     bool
	deviceClaims []*resourcev1.ResourceClaim

	// stopped says that the release is meant to have no pods.
	stopped bool
	// interruption is nil unless a server has told.
	interruption *Interruption
	// refused are the kinds that the identity may not list.
	refused   sets.Set[string]
	workloads []*workload
	eventsOf  map[types.UID][]*corev1.Event

	// The rest is known only to an operation. What arose before evidenceSince may be just what it mends.
	evidenceSince time.Time
	// removed are the problems of the objects that it has applied, and that are gone.
	removed []problem
	// addsNodes says that the cluster adds nodes on demand.
	addsNodes bool
}

func newObservation(of *revision) *observation {
	return &observation{revision: of, refused: sets.New[string](), live: map[schema.GroupKind][]metav1.Object{}, owners: model.Owners{}}
}

func (r *Release) observe(ctx context.Context) (*observation, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	latest, err := r.latest(ctx)
	if err != nil {
		return nil, err
	}
	o := newObservation(latest)
	reading := newReading(ctx, o)
	for namespace, declared := range latest.byNamespace() {
		reading.namespace(r, namespace, declared)
	}
	if err := reading.group.Wait(); err != nil {
		return nil, err
	}
	for namespace, declared := range latest.byNamespace() {
		if err := r.readRelated(ctx, o, namespace, declared, r.requestLister(namespace)); err != nil {
			return nil, err
		}
	}
	o.indexEvents()
	o.stopped, o.interruption = r.isStopped(o), r.interruption
	o.findWorkloads(r.kinds)
	return o, nil
}

func (r *revision) byNamespace() map[string][]declared {
	objects := map[string][]declared{}
	for _, d := range r.objects {
		objects[d.namespace] = append(objects[d.namespace], d)
	}
	return objects
}

type reading struct {
	*observation
	ctx   context.Context
	group *errgroup.Group
	mu    sync.Mutex
}

func newReading(ctx context.Context, o *observation) *reading {
	r := &reading{observation: o}
	r.group, r.ctx = errgroup.WithContext(ctx)
	r.group.SetLimit(16)
	return r
}

// addLive takes an object once, however many selectors match it.
func (r *reading) addLive(kind schema.GroupKind) func(metav1.Object) {
	return func(object metav1.Object) {
		if r.owners[object.GetUID()] == nil {
			r.live[kind], r.owners[object.GetUID()] = append(r.live[kind], object), object
		}
	}
}

func (r *reading) namespace(release *Release, ns string, objects []declared) {
	client, stated, workloads := release.client, sets.New[string](), kindsBelow(objects, release.kinds)
	for _, d := range objects {
		stated.Insert(d.GetKind())
	}
	for kind := range workloads {
		list(r, kind.Kind, true, release.lister(release.kinds.Get(kind), ns), r.addLive(kind))
	}
	core, pods := client.CoreV1(), len(workloads) > 0
	served := stated.Has("Service") || slices.ContainsFunc(objects, func(d declared) bool { return !d.builtIn() })
	list(r, "ResourceQuota", pods, core.ResourceQuotas(ns).List, into(&r.quotas))
	list(r, "PersistentVolumeClaim", pods || stated.Has("PersistentVolumeClaim"), core.PersistentVolumeClaims(ns).List, into(&r.claims))
	list(r, "Event", pods || stated.Has("PersistentVolumeClaim"), core.Events(ns).List, into(&r.events))
	list(r, "Service", served, core.Services(ns).List, into(&r.services))
	list(r, "EndpointSlice", served, client.DiscoveryV1().EndpointSlices(ns).List, into(&r.endpoints))
	list(r, "Ingress", stated.Has("Ingress"), client.NetworkingV1().Ingresses(ns).List, into(&r.ingresses))
}

// lister gives Kubernetes' own kinds as their Go types, which come as protobuf, and any other as unstructured.
func (r *Release) lister(kind *model.Kind, namespace string) func(context.Context, metav1.ListOptions) (runtime.Object, error) {
	return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if kind.Custom() {
			found, err := r.dynamic.Resource(kind.GroupVersionResource()).Namespace(namespace).List(ctx, options)
			if apierrors.IsNotFound(err) {
				return &unstructured.UnstructuredList{}, nil // Its operator is not installed.
			}
			return found, err
		}
		request := r.client.CoreV1().RESTClient().Get().UseProtobufAsDefault().Namespace(namespace).Resource(kind.Resource).
			SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		if kind.Group != "" {
			request = request.AbsPath("/apis", kind.Group, kind.Version)
		}
		return request.Do(ctx).Get()
	}
}

func into[Item any](items *[]Item) func(Item) {
	return func(item Item) { *items = append(*items, item) }
}

func list[List runtime.Object, Item any](r *reading, kind string, needed bool, call func(context.Context, metav1.ListOptions) (List, error), add func(Item)) {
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
			add(item.(Item))
			return nil
		})
	})
}

// pods returns a new slice.
func (o *observation) pods() (pods []*corev1.Pod) {
	for _, pod := range o.live[model.PodKind] {
		pods = append(pods, pod.(*corev1.Pod))
	}
	return pods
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
