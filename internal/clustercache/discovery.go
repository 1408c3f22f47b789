package clustercache

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/restmapper"

	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	// answerTime ends the wait for a cluster that takes a request and never answers.
	answerTime = 20 * time.Second
	// discoveryLag is how long after its CustomResourceDefinition has changed a kind may be absent from the cluster's list.
	discoveryLag = 2 * time.Second
)

// servedKinds are the custom kinds that a cluster serves in namespaces, each with its preferred version first.
// Of Kubernetes' own kinds it has only the HorizontalPodAutoscaler, so no reference to an owner can start a watch of Secrets.
type servedKinds map[schema.GroupKind][]schema.GroupVersionResource

// IsCustom is false of Kubernetes' own kinds.
func IsCustom(kind schema.GroupKind) bool { return !scheme.Scheme.IsGroupRegistered(kind.Group) }

// choose prefers a version that Berth has a model of. The resource is empty for a kind that is not served.
func (s servedKinds) choose(kind schema.GroupKind, registry workload.Registry) (resource schema.GroupVersionResource, _ *workload.Kind) {
	for _, model := range registry {
		if model.GroupKind() == kind && slices.Contains(s[kind], model.GroupVersionResource()) {
			return model.GroupVersionResource(), model
		}
	}
	if versions := s[kind]; len(versions) > 0 {
		resource = versions[0]
	}
	return resource, nil
}

func servedIn(groups []*restmapper.APIGroupResources) servedKinds {
	served := servedKinds{}
	for _, group := range groups {
		for _, version := range group.Group.Versions {
			for _, resource := range group.VersionedResources[version.Version] {
				kind := schema.GroupKind{Group: group.Group.Name, Kind: resource.Kind}
				if resource.Namespaced && slices.Contains(resource.Verbs, "watch") && !strings.Contains(resource.Name, "/") && (IsCustom(kind) || kind == snapshot.HorizontalPodAutoscaler) {
					served[kind] = append(served[kind], kind.WithVersion(version.Version).GroupVersion().WithResource(resource.Name))
				}
			}
		}
	}
	return served
}

// discover asks the cluster for its kinds at the start, and after each change of a CustomResourceDefinition.
func (w *Workloads) discover() {
	changed := make(chan struct{}, 1)
	definitions := metadataInformer(w.clients, schema.GroupVersionResource{Group: snapshot.CRD.Group, Version: "v1", Resource: "customresourcedefinitions"}, "", informer.Options{})
	definitions.OnChange(func(informer.Change) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.definedAt = time.Now(); len(changed) == 0 {
			changed <- struct{}{}
		}
	})
	go definitions.Run(w.ctx)
	for w.ctx.Err() == nil {
		var again <-chan time.Time
		if !w.readKinds() {
			again = time.After(discoveryLag)
		}
		select {
		case <-w.ctx.Done():
		case <-again:
		case <-changed:
			pause(w.ctx, 100*time.Millisecond) // Definitions come in bursts.
		}
	}
}

// readKinds reports whether its answer can be trusted to last.
func (w *Workloads) readKinds() (settled bool) {
	ctx, cancel := context.WithTimeout(w.ctx, answerTime)
	defer cancel()
	asked := time.Now()
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, w.clients.DiscoveryClient)
	if err != nil {
		return false
	}
	served := servedIn(groups)
	w.revise(func() bool {
		changed := !reflect.DeepEqual(served, w.served)
		w.served, w.discoveredAt, settled = served, asked, asked.Sub(w.definedAt) > discoveryLag
		return changed
	})
	return settled
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
