package clustercache

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/pause"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	// answerTime ends the wait for a cluster that takes a request and never answers.
	answerTime = 20 * time.Second
	// discoveryLag is how long after its CustomResourceDefinition has changed a kind may be absent from the cluster's list.
	discoveryLag = 2 * time.Second
	// discoveryRetry is for a group that does not answer, which an aggregated API may do for weeks.
	discoveryRetry = 30 * time.Second
)

// servedKinds are the custom kinds that a cluster serves in namespaces, and Kueue's ClusterQueue, each with its newest stable version first.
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

// readServed keeps what earlier has of the groups whose discovery fails, and names those groups.
func readServed(ctx context.Context, client *discovery.DiscoveryClient, earlier servedKinds) (_ servedKinds, failed sets.Set[string], _ error) {
	_, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	served, failed := servedKinds{}, sets.New[string]()
	if partial, is := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); is {
		for version := range partial.Groups {
			failed.Insert(version.Group)
		}
	} else if err != nil {
		return nil, nil, err
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			kind := version.WithKind(resource.Kind).GroupKind()
			if (resource.Namespaced || kind == snapshot.ClusterQueue) && slices.Contains(resource.Verbs, "watch") && !strings.Contains(resource.Name, "/") && (IsCustom(kind) || kind == snapshot.HorizontalPodAutoscaler) {
				served[kind] = append(served[kind], version.WithResource(resource.Name))
			}
		}
	}
	for _, versions := range served {
		slices.SortFunc(versions, func(a, b schema.GroupVersionResource) int {
			return kubeversion.CompareKubeAwareVersionStrings(b.Version, a.Version)
		})
	}
	for kind, versions := range earlier {
		if failed.Has(kind.Group) {
			served[kind] = versions
		}
	}
	return served, failed, nil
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
		if after := w.readKinds(); after > 0 {
			again = time.After(after)
		}
		select {
		case <-w.ctx.Done():
		case <-again:
		case <-changed:
			pause.For(w.ctx, 100*time.Millisecond) // Definitions come in bursts.
		}
	}
}

// readKinds says after how long to ask again, or 0 if its answer lasts.
func (w *Workloads) readKinds() (again time.Duration) {
	ctx, cancel := context.WithTimeout(w.ctx, answerTime)
	defer cancel()
	asked := time.Now()
	// Only this goroutine writes w.served.
	served, failed, err := readServed(ctx, w.clients.DiscoveryClient, w.served)
	if err != nil {
		return discoveryLag
	}
	w.revise(func() bool {
		changed := !reflect.DeepEqual(served, w.served)
		if w.served, w.failedGroups, w.discoveredAt = served, failed, asked; asked.Sub(w.definedAt) <= discoveryLag {
			again = discoveryLag
		} else if len(failed) > 0 {
			again = discoveryRetry
		}
		return changed
	})
	return again
}
