package clustercache

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/keda"
)

// typedClient reads one of Kubernetes' own kinds as its Go type, which comes as protobuf.
type typedClient struct {
	client rest.Interface
	kind   *workload.Kind
}

func (c typedClient) request(options metav1.ListOptions) *rest.Request {
	request := c.client.Get().UseProtobufAsDefault().Resource(c.kind.Resource).VersionedParams(&options, scheme.ParameterCodec)
	if c.kind.Group != "" {
		request = request.AbsPath("/apis", c.kind.Group, c.kind.Version)
	}
	return request
}

func (c typedClient) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return c.request(options).Do(ctx).Get()
}

func (c typedClient) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	return c.request(options).Watch(ctx)
}

func builtInInformer(clients *kube.Clients, kind *workload.Kind) *informer.Informer {
	// A kind that is not custom is in the scheme.
	example, _ := scheme.Scheme.New(kind.GroupVersionKind)
	return informer.New(typedClient{clients.CoreV1().RESTClient(), kind}, informer.Options{Example: example, Indexers: snapshot.OwnerIndexers(), Trim: trimBuiltIn})
}

func metadataInformer(clients *kube.Clients, resource schema.GroupVersionResource, namespace string, options informer.Options) *informer.Informer {
	options.Example = &metav1.PartialObjectMetadata{}
	options.Trim = func(object runtime.Object) metav1.Object { return new(trimMeta(object.(metav1.Object))) }
	return informer.New(clients.Metadata.Resource(resource).Namespace(namespace), options)
}

// customInformer reads only the metadata of a kind whose contents mean nothing to Berth.
func customInformer(clients *kube.Clients, kind schema.GroupKind, resource schema.GroupVersionResource, model *workload.Kind) *informer.Informer {
	options := informer.Options{Example: &unstructured.Unstructured{}, Indexers: snapshot.OwnerIndexers()}
	switch {
	case kind == snapshot.Workload:
		options.Trim, options.Indexers[queueIndex] = trimRequest, indexByQueue
	case kind == snapshot.ClusterQueue:
		options.Trim, options.Indexers = trimQueue, nil
	case kind == snapshot.HorizontalPodAutoscaler || kind == snapshot.ScaledObject:
		options.Trim = trimScaler
		options.Indexers = cache.Indexers{targetIndex: func(object any) ([]string, error) {
			scaler := object.(*Scaler)
			return []string{targetKey(scaler.Namespace, scaler.TargetKind, scaler.TargetName)}, nil
		}}
	case model != nil:
		options.Trim = trimCustom
	default:
		return metadataInformer(clients, resource, "", options)
	}
	return informer.New(clients.Dynamic.Resource(resource), options)
}

func trimCustom(whole runtime.Object) metav1.Object {
	object := whole.(*unstructured.Unstructured)
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return object
}

func trimRequest(whole runtime.Object) metav1.Object {
	request := &kueue.Workload{}
	// What cannot be read stays empty, and such a Workload counts as not admitted.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(whole.(*unstructured.Unstructured).Object, request)
	request.ObjectMeta = trimMeta(whole.(metav1.Object))
	for i, condition := range request.Status.Conditions {
		if condition.Type != kueue.Preempted {
			request.Status.Conditions[i].Message = ""
		}
	}
	trimAmounts(request)
	if request.Waits() && request.Spec.PodSets != nil {
		request.Pods = kueue.PodsOf(whole.(*unstructured.Unstructured))
	}
	return request
}

const targetIndex = "target"

func targetKey(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

// Scaler is a HorizontalPodAutoscaler or a ScaledObject.
type Scaler struct {
	metav1.ObjectMeta
	TargetKind, TargetName string
	// ToZero says that it may leave its target without pods.
	ToZero bool
}

func trimScaler(whole runtime.Object) metav1.Object {
	object := whole.(*unstructured.Unstructured)
	target, _, _ := unstructured.NestedStringMap(object.Object, "spec", "scaleTargetRef")
	least := keda.Number(object, 1, "minReplicas")
	if object.GroupVersionKind().GroupKind() == snapshot.ScaledObject {
		least = min(keda.Number(object, 0, "minReplicaCount"), keda.Number(object, 1, "idleReplicaCount"))
	}
	// Someone who pauses it at zero has switched the workload off.
	paused := object.GetAnnotations()[keda.PausedReplicas] == "0"
	return &Scaler{ObjectMeta: trimMeta(object), TargetKind: cmp.Or(target["kind"], "Deployment"), TargetName: target["name"], ToZero: least == 0 && !paused}
}
