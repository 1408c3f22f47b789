// Package diagnose looks at a Helm release as it runs: what it consists of, what is wrong with
// it, whether an operation on it can still succeed, its logs and its ports. It needs only a
// kubeconfig, and changes nothing.
package diagnose

import (
	"context"
	"slices"
	"strconv"

	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Release is a handle on a release's latest revision. It is not safe for concurrent use.
type Release struct {
	namespace, name string

	config   *rest.Config
	client   kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface

	cached *revision
	clock  patience
}

// Open sends no request yet.
func Open(config *rest.Config, namespace, name string) (*Release, error) {
	if len(validation.IsValidLabelValue(name)) > 0 {
		return nil, fault.Invalid.Errorf("%q is not a release name", name)
	}
	config = rest.CopyConfig(config)
	// A timeout would cut followed logs short, and throttling would spread one reading over seconds.
	config.Timeout, config.QPS = 0, -1
	config.WarningHandlerWithContext = rest.NoWarnings{}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	r := &Release{namespace: namespace, name: name, config: config}
	if r.client, err = kubernetes.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if r.dynamic, err = dynamic.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	r.metadata, err = metadata.NewForConfigAndClient(config, transport)
	return r, err
}

// revision is a stored revision, with its manifests parsed.
type revision struct {
	*release.Release
	record  *metav1.PartialObjectMetadata
	objects []declared
	// secrets are hidden in all that is quoted: a container or a probe may well print them.
	secrets *conceal.Secrets
}

// latest finds the newest record by its labels, and fetches it only if it has changed.
func (r *Release) latest(ctx context.Context) (*revision, error) {
	selector := metav1.ListOptions{LabelSelector: labels.Set{"owner": "helm", "name": r.name}.String()}
	for _, driver := range []string{"secrets", "configmaps"} {
		resource := schema.GroupVersionResource{Version: "v1", Resource: driver}
		records, err := r.metadata.Resource(resource).Namespace(r.namespace).List(ctx, selector)
		if err != nil {
			return nil, err
		}
		if len(records.Items) > 0 {
			return r.load(ctx, resource, new(slices.MaxFunc(records.Items, byRevision)))
		}
	}
	return nil, fault.NotFound.Errorf("namespace %s has no release %q", r.namespace, r.name)
}

func byRevision(a, b metav1.PartialObjectMetadata) int {
	first, _ := strconv.Atoi(a.Labels["version"])
	second, _ := strconv.Atoi(b.Labels["version"])
	return first - second
}

func (r *Release) load(ctx context.Context, resource schema.GroupVersionResource, record *metav1.PartialObjectMetadata) (*revision, error) {
	if r.cached != nil && r.cached.record.UID == record.UID && r.cached.record.ResourceVersion == record.ResourceVersion {
		return r.cached, nil
	}
	object, err := r.dynamic.Resource(resource).Namespace(r.namespace).Get(ctx, record.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	stored, err := snapshot.Revision{Record: object}.Open()
	if err != nil {
		return nil, fault.Conflict.Errorf("%w", err)
	}
	if stored.Info == nil {
		return nil, fault.Conflict.Errorf("%s holds no Helm release", record.Name)
	}
	objects := declaredBy(stored, r.namespace)
	r.cached = &revision{Release: stored, record: record, objects: objects, secrets: secretsOf(stored, objects)}
	return r.cached, nil
}
