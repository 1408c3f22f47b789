// Package controllers holds small models of Kubernetes' workload and claim controllers. They make and
// retire pods as the real ones would, until nothing moves; whatever is still short then is a finding.
package controllers

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/kubelet"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Cluster is the state that all the deployments of one rehearsal share.
type Cluster struct {
	Snapshot  *snapshot.Snapshot
	API       *apiserver.Server
	Scheduler *scheduler.Scheduler
}

// Order settles the races that a real cluster leaves to chance. The zero value is the likeliest course.
type Order struct {
	Taste scheduler.ScoringStrategy
	// Reverse lets the last workload go first, and retires the oldest pods first.
	Reverse bool
	// Patient lets each workload come to rest before the next starts, those that give room back first.
	Patient bool
	// LargestFirst places the pods with the largest requests first.
	LargestFirst bool
}

// Manager runs the controllers for one deployment.
type Manager struct {
	Cluster
	ctx       context.Context
	namespace string
	order     Order
	// Mutate, if set, changes each new pod before admission.
	Mutate func(Origin, *corev1.Pod)
	// Kubelet judges whether a workload's pods can start.
	Kubelet kubelet.Kubelet
	// Operated says that the release has custom resources, whose operators may make pods of their own.
	Operated bool
	// Unwaited says that no Helm waits for claims to bind.
	Unwaited bool
	// InFlight says that the deployment is someone else's, which is played only for the room that it takes.
	InFlight bool

	workloads []*workload
	pending   []*pod
	claims    claims
	later     []*unstructured.Unstructured
	submitted []submission
	refused   sets.Set[key]
	children  map[string]map[key][]*unstructured.Unstructured

	// moves counts every change; openings, those after which a refused pod is worth another try.
	moves, openings int
	// chosen counts the choices of a node or of a pod to retire, which a real cluster could make otherwise.
	chosen int
	// tight is set once a pod had hardly any choice of node.
	tight bool
	err   error
}

// Origin names one pod template: its workload, and its path there.
type Origin struct {
	Workload report.Object
	Template string
}

// key identifies an object.
type key struct {
	kind            schema.GroupKind
	namespace, name string
}

func keyOf(object *unstructured.Unstructured) key {
	return key{object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()}
}

// New returns the controllers for a deployment whose own namespace is given.
func New(ctx context.Context, cluster Cluster, namespace string, order Order) *Manager {
	return &Manager{
		Cluster: cluster, ctx: ctx, namespace: namespace, order: order, openings: 1,
		Kubelet:  kubelet.Kubelet{API: cluster.API, Snapshot: cluster.Snapshot},
		refused:  sets.New[key](),
		children: map[string]map[key][]*unstructured.Unstructured{},
	}
}

// Refused records that an object could not be applied, so that its absence is not reported again.
func (m *Manager) Refused(object *unstructured.Unstructured) {
	m.refused.Insert(keyOf(object))
	m.refused.Insert(key{keyOf(object).kind, cmp.Or(object.GetNamespace(), m.namespace), object.GetName()})
}

// WasRefused reports whether Refused was told of an object.
func (m *Manager) WasRefused(kind schema.GroupKind, namespace, name string) bool {
	return m.refused.Has(key{kind, namespace, name})
}

// Settle runs the controllers and the scheduler until nothing moves.
func (m *Manager) Settle() {
	active := slices.DeleteFunc(slices.Clone(m.workloads), func(w *workload) bool { return w.abandoned })
	if m.order.Reverse {
		slices.Reverse(active)
	}
	if m.order.Patient {
		slices.SortStableFunc(active, func(a, b *workload) int { return b.givesBack() - a.givesBack() })
		for i := range active {
			m.run(active[i : i+1])
		}
	}
	m.run(active)
}

// run lets Jobs finish only when all else is at rest, since a real one may take any time.
func (m *Manager) run(workloads []*workload) {
	m.admitSubmitted()
	for m.Err() == nil {
		before := m.moves
		for _, w := range workloads {
			if m.Err() == nil {
				w.controller.sync()
			}
		}
		m.schedule()
		if m.moves == before && !m.finish(workloads) && !m.expire(workloads) {
			return
		}
	}
}

// Err is the first fault of Berth's own, or the context's. After one, no result can be trusted.
func (m *Manager) Err() error {
	return cmp.Or(m.err, m.ctx.Err())
}

func (m *Manager) check(err error) {
	m.err = cmp.Or(m.err, err)
}

// knows reports whether a kind's absent objects do not exist, and otherwise records the gap.
func (m *Manager) knows(kind schema.GroupKind, namespace string) bool {
	if m.API.Knows(kind, namespace) {
		return true
	}
	m.skip(m.Snapshot.Gap(kind))
	return false
}

func (m *Manager) skip(gap report.Unchecked) {
	m.API.Skip(shim.Gap(gap.What, gap.Why))
}

// SkipPart lists a part of an object as unchecked, as in "the pods of Job train".
func (m *Manager) SkipPart(part string, of report.Object, why string) {
	if of.Namespace != "" {
		of.Name = of.Namespace + "/" + of.Name
	}
	if !m.InFlight {
		m.API.Skip(shim.Gap(part+" of "+of.String(), why))
	}
}

// Ref names an object for a report.
func (m *Manager) Ref(kind, namespace, name string) report.Object {
	if namespace == m.namespace {
		namespace = ""
	}
	return report.Object{Kind: kind, Name: name, Namespace: namespace}
}
