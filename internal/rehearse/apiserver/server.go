// Package apiserver is a Kubernetes API server without I/O, over a copy-on-write view of a snapshot.
//
// A write passes through Kubernetes' own packages in the real order: decoding, field management,
// defaults, mutating admission, the registry strategy, validating admission and quota. Where the
// real server stops at its first refusal, this one goes on to find the independent ones.
package apiserver

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Server holds the changes made to a snapshot. One goroutine uses it and all its forks;
// any number of Servers, of any versions, may share a snapshot and a process.
type Server struct {
	snap      *snapshot.Snapshot
	namespace string
	minor     uint

	written map[schema.GroupKind]map[key]*entry
	// changes are the writes in their order, from which a fork can lay them over another snapshot.
	changes  []change
	revision int
	trackers map[string]*quotaTracker
	// leastUsed is, by namespace, what the quotas count at least when tracking starts.
	leastUsed     map[string]held.Quota
	inventedPorts sets.Set[int32]
	found         cause.Outcome

	// read is shared by all forks. The other caches are each server's own.
	read        map[*unstructured.Unstructured]*entry
	admitted    map[podOwner]admittedPod
	customKinds map[schema.GroupVersionKind]*kind
	plugins     map[string]admission.Interface
}

// New starts from a snapshot, which it never changes. Call Fork to give it the namespace of a release.
func New(snap *snapshot.Snapshot) *Server {
	return &Server{
		snap:          snap,
		namespace:     metav1.NamespaceDefault,
		minor:         minorOf(snap.Version),
		written:       map[schema.GroupKind]map[key]*entry{},
		trackers:      map[string]*quotaTracker{},
		inventedPorts: sets.New[int32](),
		read:          map[*unstructured.Unstructured]*entry{},
		admitted:      map[podOwner]admittedPod{},
		customKinds:   map[schema.GroupVersionKind]*kind{},
		plugins:       map[string]admission.Interface{},
	}
}

// Fork returns an independent server with all the changes so far, laid over a snapshot of the same cluster,
// which may know more. Objects that name no namespace go into the given one. The fork has no gaps yet,
// and follows each quota from its present use.
func (s *Server) Fork(snap *snapshot.Snapshot, namespace string) *Server {
	fork := New(snap)
	fork.namespace, fork.revision, fork.inventedPorts, fork.read = namespace, s.revision, s.inventedPorts.Clone(), s.read
	if fork.leastUsed = s.leastUsed; snap == s.snap {
		fork.changes, fork.trackers = slices.Clip(s.changes), maps.Clone(s.trackers)
		for kind, entries := range s.written {
			fork.written[kind] = maps.Clone(entries)
		}
	} else {
		// The other snapshot may show more quotas, or more of what they count.
		fork.WithGates(func() {
			for _, c := range s.changes {
				fork.commitChange(c)
			}
		})
	}
	for name, tracker := range fork.trackers {
		fork.trackers[name] = tracker.restarted()
	}
	return fork
}

// Snapshot is the state that the server's changes are laid over.
func (s *Server) Snapshot() *snapshot.Snapshot { return s.snap }

// Result is the answer to a write. A write that succeeds may still carry warnings and notes.
type Result struct {
	// Object is what was stored, or nil after a refusal. It is shared: do not change it.
	Object *unstructured.Unstructured
	Causes []cause.Cause
}

// Refused reports whether the cluster would have answered with an error.
func (r Result) Refused() bool { return slices.ContainsFunc(r.Causes, cause.Cause.Fails) }

// Gaps lists what the writes so far needed and the snapshot could not tell.
func (s *Server) Gaps() []cause.Gap { return slices.Clone(s.found.Gaps) }

// AddGap records, once, something that could not be checked and could change the verdict.
func (s *Server) AddGap(gap cause.Gap) { s.found.AddGap(gap) }

// Knows reports whether an object of this kind that Get does not find is known not to exist.
func (s *Server) Knows(kind schema.GroupKind, namespace string) bool {
	return s.snap.Knows(kind, namespace) || s.isNewNamespace(namespace)
}

func (s *Server) isNewNamespace(name string) bool {
	return s.written[snapshot.Namespace][key{name: name}] != nil &&
		s.snap.Get(snapshot.Namespace, "", name) == nil && s.snap.Knows(snapshot.Namespace, "")
}

// Needs is Knows for a kind that the answer depends on: it records the gap.
func (s *Server) Needs(kind schema.GroupKind, namespace string) bool {
	known := s.Knows(kind, namespace)
	if !known {
		s.AddGap(s.unread(kind, namespace))
	}
	return known
}

func (s *Server) unread(kind schema.GroupKind, namespace string) cause.Gap {
	gap := s.snap.Unread(kind)
	if namespace != s.namespace {
		gap.Object.Namespace = namespace
	}
	return gap
}
