// Package apiserver is a Kubernetes API server without I/O, over a copy-on-write view of a snapshot.
//
// A write passes through Kubernetes' own packages in the real order: decoding, field management,
// defaults, mutating admission, the registry strategy, validating admission and quota. Where the
// real server stops at its first refusal, this one goes on to find the independent ones.
package apiserver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Server holds one rehearsal's changes to a snapshot. It serves one goroutine;
// any number of Servers, of any versions, may share a snapshot and a process.
type Server struct {
	snap      *snapshot.Snapshot
	namespace string
	minor     uint

	written  map[schema.GroupKind]map[key]*entry
	read     map[*unstructured.Unstructured]*entry
	revision int

	ledgers       map[string]*ledger
	admitted      map[podFamily]admittedPod
	customKinds   map[schema.GroupVersionKind]*kind
	plugins       map[string]admission.Interface
	inventedPorts sets.Set[int32]
	unchecked     []report.Unchecked
}

// New starts from a snapshot, which it never changes. Objects that name no namespace go into the given one.
func New(snap *snapshot.Snapshot, namespace string) *Server {
	return &Server{
		snap:          snap,
		namespace:     namespace,
		minor:         minorOf(snap.Version),
		written:       map[schema.GroupKind]map[key]*entry{},
		read:          map[*unstructured.Unstructured]*entry{},
		ledgers:       map[string]*ledger{},
		admitted:      map[podFamily]admittedPod{},
		customKinds:   map[schema.GroupVersionKind]*kind{},
		plugins:       map[string]admission.Interface{},
		inventedPorts: sets.New[int32](),
	}
}

// Result is the answer to a write. A write that succeeds may still carry warnings and notes.
type Result struct {
	// Object is what was stored, or nil after a refusal. It is shared: do not change it.
	Object   *unstructured.Unstructured
	Findings []report.Finding
	// Exceeded holds the amounts behind the quota/exceeded findings.
	Exceeded []Excess
}

// Excess is one key of a ResourceQuota that has no room for an object.
type Excess struct {
	Quota                 string
	Resource              corev1.ResourceName
	Requested, Used, Hard resource.Quantity
}

// Refused reports whether the cluster would have answered with an error.
func (r Result) Refused() bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Error })
}

// Unchecked lists what the writes so far needed and the snapshot could not tell.
func (s *Server) Unchecked() []report.Unchecked {
	return slices.Clone(s.unchecked)
}

// Skip records, once, something that could not be checked and could change the verdict.
func (s *Server) Skip(what, why string) {
	if !slices.ContainsFunc(s.unchecked, func(u report.Unchecked) bool { return u.What == what }) {
		s.unchecked = append(s.unchecked, report.Unchecked{What: what, Why: why})
	}
}

// Knows reports whether an object of this kind that Get does not find is known not to exist.
func (s *Server) Knows(kind schema.GroupKind, namespace string) bool {
	return s.snap.Knows(kind, namespace) || s.isNewNamespace(namespace)
}

func (s *Server) isNewNamespace(name string) bool {
	return s.written[snapshot.Namespace][key{name: name}] != nil &&
		s.snap.Get(snapshot.Namespace, "", name) == nil && s.snap.Knows(snapshot.Namespace, "")
}

// needs is Knows for a kind that the answer depends on: it records the gap.
func (s *Server) needs(kind schema.GroupKind, namespace string) bool {
	if s.Knows(kind, namespace) {
		return true
	}
	gap := s.snap.Gap(kind)
	if namespace != "" && namespace != s.namespace {
		gap.What += " in namespace " + namespace
	}
	s.Skip(gap.What, gap.Why)
	return false
}
