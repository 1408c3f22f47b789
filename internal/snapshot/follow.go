package snapshot

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

const (
	// followTime ends a namespace's watches before the token that opened them expires.
	followTime = 5 * time.Minute
	// maxFollowed bounds the watches on one cluster. Further namespaces are listed.
	maxFollowed = 64
)

// follower watches one namespace with its tenant's credentials, in the kinds that checks have listed there.
type follower struct {
	ctx       context.Context
	live      *Live
	namespace string

	mu    sync.Mutex
	kinds map[schema.GroupVersionResource]*kindWatch
}

// Followed is a tenant's Source that answers from watches of its namespace, which may lag by a moment.
// It serves one check.
type Followed struct {
	tenantView
}

// Follow is For, for a tenant who checks again and again.
func (w *Watcher) Follow(tenant *rest.Config, namespace string) (*Followed, error) {
	view, err := w.view(tenant)
	if err != nil {
		return nil, err
	}
	watches, err := w.follower(tenant, namespace)
	if watches != nil {
		view.followerRead = &followerRead{follower: watches, served: map[*meta.RESTMapping]map[string]string{}}
	}
	return &Followed{view}, err
}

// Current lists what the watches answered, and reports whether they were right.
func (f *Followed) Current(ctx context.Context) (bool, error) {
	if f.followerRead == nil {
		return true, nil
	}
	for mapping, served := range f.followerRead.served {
		listed, err := listAll(ctx, f.resource(mapping, f.followerRead.namespace).List, "", trimmer(scope{}))
		if err != nil || !maps.Equal(served, versionsOf(listed)) {
			return false, err
		}
	}
	return true, nil
}

// follower is nil while too many namespaces are followed.
func (w *Watcher) follower(tenant *rest.Config, namespace string) (*follower, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.followers[namespace]; known != nil || len(w.followers) >= maxFollowed {
		return known, nil
	}
	tenant = rest.CopyConfig(tenant)
	tenant.Timeout = 0
	live, err := Connect(tenant)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(w.ctx)
	time.AfterFunc(followTime, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.followers, namespace)
		cancel()
	})
	w.followers[namespace] = &follower{ctx: ctx, live: live, namespace: namespace, kinds: map[schema.GroupVersionResource]*kindWatch{}}
	return w.followers[namespace], nil
}

// watch is for a kind that the tenant has just been allowed to list.
func (f *follower) watch(mapping *meta.RESTMapping) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kinds[mapping.Resource] == nil {
		f.kinds[mapping.Resource] = watchKind(f.ctx, scope{mapping.GroupVersionKind.GroupKind(), f.namespace}, f.live.resource(mapping, f.namespace))
	}
}

// objects reports false unless the kind's watch is up.
func (f *follower) objects(mapping *meta.RESTMapping) (objects []*unstructured.Unstructured, ok bool) {
	f.mu.Lock()
	watch := f.kinds[mapping.Resource]
	f.mu.Unlock()
	if watch == nil || !watch.Synced() || watch.Failure() != nil || f.ctx.Err() != nil {
		return nil, false
	}
	for _, object := range watch.List() {
		objects = append(objects, object.(*unstructured.Unstructured))
	}
	return objects, true
}

// followerRead is one check's use of a follower.
type followerRead struct {
	*follower
	mu sync.Mutex
	// served holds the resourceVersion of each object that came from a watch.
	served map[*meta.RESTMapping]map[string]string
}

// list reads a scope, from a watch where there is one.
func (l *Live) list(ctx context.Context, mapping *meta.RESTMapping, where scope) ([]*unstructured.Unstructured, error) {
	s := l.followerRead
	followed := s != nil && where.namespace == s.namespace
	if followed {
		if objects, ok := s.objects(mapping); ok {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.served[mapping] = versionsOf(objects)
			return objects, nil
		}
	}
	objects, err := listAll(ctx, l.resource(mapping, where.namespace).List, "", trimmer(where))
	if followed && err == nil {
		s.watch(mapping)
	}
	return objects, err
}

func versionsOf(objects []*unstructured.Unstructured) map[string]string {
	versions := make(map[string]string, len(objects))
	for _, object := range objects {
		versions[object.GetName()] = object.GetResourceVersion()
	}
	return versions
}
