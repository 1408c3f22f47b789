// Package controllers runs the models of a release's workloads beside the scheduler, Kueue and the volume binder,
// until nothing moves. Whatever is still short then is a cause.
package controllers

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/autoscaler"
	"github.com/berth-sh/berth/internal/rehearse/kubelet"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/rehearse/volumes"
	"github.com/berth-sh/berth/internal/workload"
)

// Config is what the controllers of one release work with.
type Config struct {
	// API and Scheduler are changed. Before is the API server as the release found it, and is only read.
	API, Before *apiserver.Server
	Scheduler   *scheduler.Scheduler
	Kinds       workload.Registry
	Order       Order
	// Mutate, if set, changes each new pod before admission.
	Mutate func(Origin, *corev1.Pod)
	// Provider, if set, is the kubelet's.
	Provider func(kubelet.Absence) cause.Note
	// NoWait says that no Helm waits for claims to bind.
	NoWait bool
	// HasOperators says that the release has custom resources, whose operators may make pods and claims of their own.
	HasOperators bool
}

// Order settles the races that a real cluster leaves to chance. The zero value is the likeliest course.
type Order struct {
	workload.Order
	Scoring scheduler.ScoringStrategy
	// LargestFirst places the pods with the largest requests first.
	LargestFirst bool
}

// Origin names one pod template: its workload, and its path there.
type Origin struct {
	Workload cause.Ref
	Template string
}

// Manager is the loop. It hands objects to their models, and runs those until nothing moves.
type Manager struct {
	Config
	ctx     context.Context
	runs    []*run
	pods    *podQueue
	kueue   *kueue
	volumes *volumes.Binder
	disks   *disks
	devices *deviceClaims
	garbage *collector

	growth   *growth
	yuniKorn *yuniKorn

	autoscalers *autoscalers
	// awaited are the release's own claims that are yet to be judged, and later its objects that act once Helm has finished.
	awaited []*volumes.Claim
	later   []*unstructured.Unstructured
	refused sets.Set[cause.Ref]
	journal []Move
	course  []event
	starts  []*Start
	// moves counts every change; retryEpoch, those after which what was refused is worth another try.
	moves, retryEpoch int
	err               error
}

// New returns the controllers for one release.
func New(ctx context.Context, config Config) *Manager {
	m := &Manager{Config: config, ctx: ctx, refused: sets.New[cause.Ref](), retryEpoch: 1}
	m.pods, m.garbage = &podQueue{m: m}, &collector{m: m, dependents: map[cause.Ref]map[cause.Ref][]*unstructured.Unstructured{}, protected: sets.New[cause.Ref]()}
	m.kueue = &kueue{tickets: &tickets{m: m, ofPod: map[*workload.Pod]*ticket{}, ofRun: map[*run]*ticket{}}, preempted: map[*run]preempted{}}
	m.devices, m.autoscalers = newDeviceClaims(m), &autoscalers{m: m, stated: sets.New[cause.Ref]()}
	m.growth, m.yuniKorn = newGrowth(m), newYuniKorn(m)
	m.volumes = &volumes.Binder{API: m.API, Refused: m.refused.Has, Claims: map[cause.Ref]*volumes.Claim{}}
	m.disks = &disks{m: m}
	return m
}

// Refused records that an object could not be applied, so that its absence is not reported again.
func (m *Manager) Refused(object cause.Ref) { m.refused.Insert(object) }

// WasRefused reports whether an object could not be applied.
func (m *Manager) WasRefused(object cause.Ref) bool { return m.refused.Has(object) }

// Track hands a stored object to its controller, if it has one. The object before is the one that it replaced, or nil.
func (m *Manager) Track(object, before *unstructured.Unstructured, hook bool) {
	m.retryEpoch++
	ref, kind := cause.RefTo(object), m.Kinds.Of(object)
	if earlier := m.find(ref); earlier != nil {
		if earlier.kind.RunsOnce || earlier.kind.Finishes {
			return
		}
		earlier.abandon()
	}
	switch {
	case ref.Kind == workload.ClaimKind:
		claim := m.volumes.Get(ref)
		if claim.Owner, claim.Awaited = ref, !hook; !hook {
			m.awaited = append(m.awaited, claim)
		}
		m.volumes.Sync(claim, m.retryEpoch)
	case autoscaler.Is(ref.Kind):
		m.autoscalers.stated.Insert(ref)
	case kind != nil && kind.Deferred:
		m.later = append(m.later, object)
	case kind != nil:
		(&run{m: m, kind: kind}).start(object, before, hook)
	}
}

// Delete removes an object and, as the garbage collector would, all that it controls.
func (m *Manager) Delete(object cause.Ref) { m.garbage.delete(object) }

// SetProtected sets whether Delete passes over a claim.
func (m *Manager) SetProtected(claim cause.Ref, protected bool) {
	if m.garbage.protected.Delete(claim); protected {
		m.garbage.protected.Insert(claim)
	}
}

func (m *Manager) find(ref cause.Ref) *run {
	if i := slices.IndexFunc(m.runs, func(r *run) bool { return r.w.Ref == ref && !r.abandoned }); i >= 0 {
		return m.runs[i]
	}
	return nil
}

// setsOf leaves out the pod sets of abandoned workloads.
func setsOf(runs []*run) (sets []*workload.Replicas) {
	for _, r := range runs {
		if !r.abandoned {
			sets = append(sets, r.w.Sets...)
		}
	}
	return sets
}

// Settle runs the controllers and the scheduler until nothing moves.
func (m *Manager) Settle() {
	m.autoscalers.lower()
	sets := setsOf(m.runs)
	if m.Order.Reverse {
		slices.Reverse(sets)
	}
	if m.Order.Sequential {
		slices.SortStableFunc(sets, func(a, b *workload.Replicas) int { return givesBack(b) - givesBack(a) })
		m.kueue.reread()
		for i := range sets {
			m.rest(sets[i : i+1])
		}
	}
	m.settle(sets)
}

// givesBack ranks pod sets by how surely they end up holding less than at their peak.
func givesBack(set *workload.Replicas) int {
	switch {
	case set.Finishes:
		return 2
	case len(set.Old) > 0 || len(set.Current.Pods) > set.Count:
		return 1
	}
	return 0
}

// settle lets the workloads of others end only when the release is at rest, for those of its own that wait in a queue.
func (m *Manager) settle(sets []*workload.Replicas) {
	m.kueue.reread()
	for sets = m.rest(sets); m.kueue.admit(sets, queue.Later); {
		sets = m.rest(sets)
	}
	m.kueue.giveUp(sets)
}

// rest lets Jobs finish only when all else is at rest, since a real one may take any time. It returns the sets with those that they made.
func (m *Manager) rest(sets []*workload.Replicas) []*workload.Replicas {
	m.admit(sets)
	for m.Err() == nil {
		before, known := m.moves, len(m.runs)
		for _, set := range sets {
			if m.Err() == nil && !runOf(set).abandoned && !m.kueue.holds(set) {
				set.Controller.Sync()
			}
		}
		made := m.runs[known:]
		sets = slices.Concat(sets, setsOf(made))
		if m.admit(sets); len(made) > 0 {
			continue
		}
		if m.pods.schedule(); m.moves != before {
			continue
		}
		m.kueue.noteJobs()
		if m.kueue.noteWaits(sets); !finish(sets) && !m.expire(sets) && !m.yuniKorn.outwait() && !m.growth.provision() {
			break
		}
	}
	return sets
}

func (m *Manager) admit(sets []*workload.Replicas) {
	m.kueue.update()
	m.kueue.admit(sets, queue.Now)
}

// finish completes the running pods of Jobs and hooks, and reports whether there were any.
func finish(sets []*workload.Replicas) (finished bool) {
	for _, set := range sets {
		for _, p := range set.Pods() {
			if set.Finishes && p.State == workload.Ready {
				runOf(set).complete(p)
				finished = true
			}
		}
	}
	return finished
}

// expire deletes the finished Jobs whose time to live ends while others still wait, and reports whether there were any.
func (m *Manager) expire(sets []*workload.Replicas) (expired bool) {
	if !slices.ContainsFunc(sets, func(set *workload.Replicas) bool { return !runOf(set).judged && !set.Controller.Done() }) {
		return false
	}
	for _, set := range sets {
		if r := runOf(set); set.Expires && r.judged && !r.abandoned && set.Controller.Done() {
			m.Delete(set.Ref)
			expired = true
		}
	}
	return expired
}

// SetContext is for work that follows the rehearsal, whose own context may have ended.
func (m *Manager) SetContext(ctx context.Context) { m.ctx = ctx }

// Err is the first fault of Berth's own, or the context's. After one, no result can be trusted.
func (m *Manager) Err() error { return cmp.Or(m.err, m.ctx.Err()) }

func (m *Manager) fail(err error) { m.err = cmp.Or(m.err, err) }
