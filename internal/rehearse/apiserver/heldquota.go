package apiserver

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/snapshot"
)

// CountQuota tells what each object of a namespace uses of its quotas. It returns their use in all. That is the sum over
// the objects, unless the snapshot lacks their kind: a quota's status may be of a moment earlier or later than the objects.
func (s *Server) CountQuota(namespace string, each func(cause.Ref, held.Quota)) held.Quota {
	quotas, total := s.quotasOf(namespace).quotas, held.Quota{}
	kinds, unseen := sets.New[schema.GroupKind](), held.Quota{}
	for _, tracked := range quotas {
		kinds.Insert(snapshot.ResourceClaim)
		for name, used := range tracked.quota.Status.Used {
			if kind, counted := s.kindCountedBy(name); counted && s.Knows(kind, namespace) {
				kinds.Insert(kind)
			} else {
				unseen[held.QuotaKey{Quota: tracked.quota.Name, Resource: name}] = held.Integer(name, used)
			}
		}
	}
	for kind := range kinds {
		for _, e := range s.findAll(kind, namespace) {
			usage := s.usageOf(e)
			held.Add(total, usage, 1)
			each(e.key.ref(kind), usage)
		}
	}
	held.Add(total, held.Beyond(unseen, total), 1)
	return total
}

func (s *Server) usageOf(e *entry) held.Quota {
	usage := held.Quota{}
	for _, tracked := range s.quotasOf(e.key.namespace).quotas {
		for name, amount := range tracked.usage(s, e) {
			usage[held.QuotaKey{Quota: tracked.quota.Name, Resource: name}] = held.Integer(name, amount)
		}
	}
	return usage
}

// QuotaWhileRunning is what a pod that has ended used of its namespace's quotas until then.
func (s *Server) QuotaWhileRunning(pod *corev1.Pod) held.Quota {
	running := *pod
	running.Status = corev1.PodStatus{}
	return s.usageOf(newEntry(&running))
}

// WithQuotaUsed is a fork in which at least so much of a namespace's quotas is used. Call it before anything is written there.
func (s *Server) WithQuotaUsed(namespace string, used held.Quota) *Server {
	fork := s.Fork(s.snap, s.namespace)
	fork.leastUsed = map[string]held.Quota{namespace: used}
	delete(fork.trackers, namespace)
	return fork
}

func (tracked *trackedQuota) raise(least held.Quota) {
	for name, used := range tracked.quota.Status.Used {
		amount := held.Quantity(name, least[held.QuotaKey{Quota: tracked.quota.Name, Resource: name}])
		if amount.Cmp(used) > 0 {
			tracked.quota.Status.Used[name], tracked.before[name], tracked.peak[name] = amount, amount.DeepCopy(), amount.DeepCopy()
		}
	}
}

// BeginStage starts a new peak of a namespace's use of its quotas, beside that of the whole release.
func (s *Server) BeginStage(namespace string) {
	for _, tracked := range s.quotasOf(namespace).quotas {
		tracked.stagePeak = tracked.quota.Status.Used
	}
}

// QuotaGrowth is by how much the use of each key has grown since the fork: at its peak, and at its peak in the present stage.
// For a key that never rose above its start, it is the change by now, which is not positive.
func (s *Server) QuotaGrowth(namespace string) (whole, stage held.Quota) {
	whole, stage = held.Quota{}, held.Quota{}
	for _, tracked := range s.quotasOf(namespace).quotas {
		stagePeak := quota.Max(tracked.stagePeak, tracked.quota.Status.Used)
		for name, used := range tracked.quota.Status.Used {
			before := held.Integer(name, tracked.before[name])
			growth := func(peak int64) int64 {
				if peak > before {
					return peak - before
				}
				return held.Integer(name, used) - before
			}
			key := held.QuotaKey{Quota: tracked.quota.Name, Resource: name}
			whole[key], stage[key] = growth(held.Integer(name, tracked.peak[name])), growth(held.Integer(name, stagePeak[name]))
		}
	}
	return whole, stage
}
