// Package diagnose looks at a Helm release as it runs: what it consists of, what is wrong with
// it, whether an operation on it can still succeed, its logs and its ports. It needs only a
// kubeconfig, and changes nothing.
package diagnose

import (
	"context"

	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/kube"
	model "github.com/berth-sh/berth/internal/workload"
)

// Release is a handle on a release's latest revision. It is not safe for concurrent use.
type Release struct {
	namespace, name string
	kinds           model.Registry

	config   *rest.Config
	client   kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	owners   *kube.OwnerReader

	cached       *revision
	stopped      *bool
	interruption *Interruption
}

// Open sends no request yet. If config may not read some kind in a pod's chain of owners, its metadata is read as forOwners.
func Open(config *rest.Config, kinds model.Registry, namespace, name string, forOwners ...*kube.Clients) (*Release, error) {
	if len(validation.IsValidLabelValue(name)) > 0 {
		return nil, fault.Invalid.Errorf("%q is not a release name", name)
	}
	config = kube.Unthrottled(config)
	config.Timeout = 0 // It would cut followed logs short.
	clients, err := kube.NewClients(config)
	if err != nil {
		return nil, err
	}
	return &Release{
		namespace: namespace, name: name, kinds: kinds,
		config: config, client: clients, dynamic: clients.Dynamic, metadata: clients.Metadata, owners: kube.NewOwnerReader(clients, forOwners...),
	}, nil
}

// revision is a stored revision, with its manifests parsed.
type revision struct {
	*release.Release
	record  metav1.Object
	objects []declared
	// operated says that it has custom resources, from which an operator may be about to make a Secret.
	operated bool
	// secrets are hidden in all that is quoted: a container or a probe may well print them.
	secrets *conceal.Secrets
}

// latest finds the newest record by its labels, and fetches it only if it has changed.
func (r *Release) latest(ctx context.Context) (*revision, error) {
	resource, history, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	return r.load(ctx, resource, history.Last().Record)
}

func (r *Release) history(ctx context.Context) (schema.GroupVersionResource, helmhistory.History, error) {
	for _, driver := range []string{"secrets", "configmaps"} {
		resource := schema.GroupVersionResource{Version: "v1", Resource: driver}
		releases, err := helmhistory.List(ctx, r.metadata.Resource(resource).Namespace(r.namespace), r.name)
		if history := releases[r.name]; err != nil || len(history) > 0 {
			return resource, history, err
		}
	}
	return schema.GroupVersionResource{}, nil, fault.NotFound.Errorf("namespace %s has no release %q", r.namespace, r.name)
}

func (r *Release) load(ctx context.Context, resource schema.GroupVersionResource, record metav1.Object) (*revision, error) {
	if r.cached != nil && r.cached.record.GetUID() == record.GetUID() && r.cached.record.GetResourceVersion() == record.GetResourceVersion() {
		return r.cached, nil
	}
	object, err := r.dynamic.Resource(resource).Namespace(r.namespace).Get(ctx, record.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	stored, err := helmhistory.Revision{Record: object}.Open()
	if err != nil {
		return nil, fault.Conflict.Errorf("%w", err)
	}
	if stored.Info == nil {
		return nil, fault.Conflict.Errorf("%s holds no Helm release", record.GetName())
	}
	objects := declaredBy(stored, r.kinds, r.namespace)
	r.cached = &revision{Release: stored, record: record, objects: objects, secrets: secretsOf(stored, objects)}
	r.cached.operated = !all(objects, declared.builtIn)
	return r.cached, nil
}
