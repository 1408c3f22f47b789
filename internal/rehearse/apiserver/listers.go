package apiserver

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core"
	"k8s.io/client-go/informers/internalinterfaces"
	networkinginformers "k8s.io/client-go/informers/networking"
	nodeinformers "k8s.io/client-go/informers/node"
	schedulinginformers "k8s.io/client-go/informers/scheduling"
	storageinformers "k8s.io/client-go/informers/storage"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-sh/berth/internal/snapshot"
)

// informerFactory gives admission plugins listers that read the server's store. Nothing is started or cached.
// The embedded interfaces here are nil: only the methods that listers call exist.
type informerFactory struct {
	informers.SharedInformerFactory
	server *Server
}

func (f informerFactory) Core() coreinformers.Interface { return coreinformers.New(f, "", nil) }
func (f informerFactory) Node() nodeinformers.Interface { return nodeinformers.New(f, "", nil) }

func (f informerFactory) Storage() storageinformers.Interface {
	return storageinformers.New(f, "", nil)
}

func (f informerFactory) Scheduling() schedulinginformers.Interface {
	return schedulinginformers.New(f, "", nil)
}

func (f informerFactory) Networking() networkinginformers.Interface {
	return networkinginformers.New(f, "", nil)
}

func (f informerFactory) InformerFor(object runtime.Object, _ internalinterfaces.NewInformerFunc) cache.SharedIndexInformer {
	return informer{indexer: indexer{server: f.server, kind: kindOf(object).GroupKind()}}
}

type informer struct {
	cache.SharedIndexInformer
	indexer indexer
}

func (informer) HasSynced() bool             { return true }
func (i informer) GetIndexer() cache.Indexer { return i.indexer }

// paramInformer serves the params of an admission policy.
type paramInformer struct {
	indexer  indexer
	resource schema.GroupResource
}

func (p paramInformer) Informer() cache.SharedIndexInformer { return informer{indexer: p.indexer} }
func (p paramInformer) Lister() cache.GenericLister {
	return cache.NewGenericLister(p.indexer, p.resource)
}

type indexer struct {
	cache.Indexer
	server *Server
	kind   schema.GroupKind
}

func (i indexer) List() []any { return i.in("") }

// Index serves the only index that listers use, by namespace.
func (i indexer) Index(_ string, example any) ([]any, error) {
	return i.in(example.(metav1.Object).GetNamespace()), nil
}

func (i indexer) in(namespace string) []any {
	var all []any
	for _, found := range i.server.findAll(i.kind, namespace) {
		all = append(all, found.typed())
	}
	return all
}

func (i indexer) GetByKey(path string) (any, bool, error) {
	namespace, name, err := cache.SplitMetaNamespaceKey(path)
	if err != nil {
		return nil, false, err
	}
	if found := i.server.find(i.kind, key{namespace, name}); found != nil {
		return found.typed(), true, nil
	}
	// A request gets this far only if its namespace may exist; its labels are then unknown.
	if i.kind == snapshot.Namespace {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}, true, nil
	}
	return nil, false, nil
}
