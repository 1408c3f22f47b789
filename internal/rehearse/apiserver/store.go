package apiserver

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

type key struct{ namespace, name string }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.name, other.name))
}

func (k key) ref(kind schema.GroupKind) cause.Ref {
	return cause.Ref{Kind: kind, Namespace: k.namespace, Name: k.name}
}

// change is one write. Its entry is nil for a deletion.
type change struct {
	kind  schema.GroupKind
	at    key
	entry *entry
}

// Get returns an object, or nil. It is shared: do not change it.
func (s *Server) Get(kind schema.GroupKind, namespace, name string) *unstructured.Unstructured {
	if found := s.find(kind, key{namespace, name}); found != nil {
		return found.unstructured()
	}
	return nil
}

// List returns the objects of a kind by namespace and name. Namespace "" means all.
func (s *Server) List(kind schema.GroupKind, namespace string) []*unstructured.Unstructured {
	var list []*unstructured.Unstructured
	for _, found := range s.findAll(kind, namespace) {
		list = append(list, found.unstructured())
	}
	return list
}

// Object is a pointer to a built-in API type.
type Object[T any] interface {
	*T
	runtime.Object
}

// Get is Server.Get for a built-in type.
func Get[T any, P Object[T]](s *Server, namespace, name string) *T {
	found := s.find(kindOf(P(new(T))).GroupKind(), key{namespace, name})
	if found == nil {
		return nil
	}
	typed, _ := found.typed().(P)
	return typed
}

// List is Server.List for a built-in type.
func List[T any, P Object[T]](s *Server, namespace string) []*T {
	var list []*T
	for _, found := range s.findAll(kindOf(P(new(T))).GroupKind(), namespace) {
		if typed, ok := found.typed().(P); ok {
			list = append(list, typed)
		}
	}
	return list
}

// Put stores an object, typed or unstructured, without any check, as a status update does.
// Quota use follows. The server takes the object over: pass a copy of one from Get.
func (s *Server) Put(object runtime.Object) {
	s.store(newEntry(object))
}

// Bind replaces a stored pod with its placed form, which uses the same quota.
// The server keeps a shallow copy: do not change the pod's maps and lists afterwards.
func (s *Server) Bind(pod *corev1.Pod) {
	if at := (key{pod.Namespace, pod.Name}); s.find(snapshot.Pod, at) != nil {
		s.setEntry(change{snapshot.Pod, at, newEntry(new(*pod))})
	}
}

// Delete removes an object, if there is one, and frees its quota. Nothing cascades.
func (s *Server) Delete(kind schema.GroupKind, namespace, name string) {
	if old := s.find(kind, key{namespace, name}); old != nil {
		s.commitChange(change{kind, old.key, nil})
	}
}

func (s *Server) store(e *entry) {
	s.revision++
	e.meta().SetResourceVersion(strconv.Itoa(s.revision))
	if e.meta().GetUID() == "" {
		e.meta().SetUID(s.nextUID())
	}
	kind := e.gvk.GroupKind()
	old := s.find(kind, e.key)
	s.commitChange(change{kind, e.key, e})
	if kind == snapshot.Namespace && old == nil {
		s.addNamespaceDefaults(e.key.name)
	}
}

// commitChange is setEntry, with quota use and the caches kept up to date.
func (s *Server) commitChange(c change) {
	// Tracking starts before the change, so that it sees the use that the rehearsal started from.
	quotas, old := s.quotasOf(c.at.namespace), s.find(c.kind, c.at)
	s.setEntry(c)
	if old != nil || c.entry != nil {
		quotas.record(s, old, c.entry)
	}
	if affectPodAdmission.Has(c.kind.Kind) {
		clear(s.admitted)
	}
	if c.kind == snapshot.CRD {
		clear(s.customKinds)
	}
}

func (s *Server) setEntry(c change) {
	if s.written[c.kind] == nil {
		s.written[c.kind] = map[key]*entry{}
	}
	s.written[c.kind][c.at], s.changes = c.entry, append(s.changes, c)
}

// addNamespaceDefaults adds what controllers put into every new namespace.
func (s *Server) addNamespaceDefaults(namespace string) {
	for _, object := range []runtime.Object{
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": ""}},
	} {
		if e := newEntry(object); s.find(e.gvk.GroupKind(), e.key) == nil {
			s.store(e)
		}
	}
}

// nextUID is a counter, so that a rehearsal gives the same report every time. Other namespaces' servers count too.
func (s *Server) nextUID() types.UID {
	s.revision++
	return types.UID("rehearsed-" + s.namespace + "-" + strconv.Itoa(s.revision))
}

func (s *Server) find(kind schema.GroupKind, at key) *entry {
	if written, ok := s.written[kind][at]; ok {
		return written
	}
	if object := s.snap.Get(kind, at.namespace, at.name); object != nil {
		return s.fromSnapshot(object)
	}
	return nil
}

func (s *Server) findAll(kind schema.GroupKind, namespace string) []*entry {
	var all []*entry
	for _, object := range s.snap.List(kind, namespace) {
		e := s.fromSnapshot(object)
		if _, hidden := s.written[kind][e.key]; !hidden {
			all = append(all, e)
		}
	}
	for at, e := range s.written[kind] {
		if e != nil && (namespace == "" || at.namespace == namespace) {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b *entry) int { return a.key.compare(b.key) })
	return all
}

func (s *Server) fromSnapshot(object *unstructured.Unstructured) *entry {
	e := s.read[object]
	if e == nil {
		e = newEntry(object)
		e.inSnapshot = true
		s.read[object] = e
	}
	return e
}
