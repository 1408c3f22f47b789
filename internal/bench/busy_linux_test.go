package bench

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	instanceCount = 5000
	podsEach      = 2
	busyNodes     = 500
)

// busyCluster generates a Deployment, its ReplicaSet, its pods and a Helm record for each instance. All the time some
// pod stops being ready and another is ready again, and their owners' statuses follow. It speaks protobuf, as an API server does.
type busyCluster struct {
	// namespaces share the instances evenly. They are set before there are any.
	namespaces atomic.Pointer[[]string]
	podWatches atomic.Int32
}

var (
	namespacedPath = regexp.MustCompile(`^/api/v1/namespaces/([^/]+)/(pods|secrets)(?:/sh\.helm\.release\.v1\.app-(\d+)\.v1)?$`)
	protobuf, _    = runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeProtobuf)
	// managedFields are about as large as those that controllers and the kubelet leave.
	managedFields = []metav1.ManagedFieldsEntry{{Manager: "controllers", FieldsV1: metav1.NewFieldsV1(`{"f:spec":"` + strings.Repeat("x", 2500) + `"}`)}}
)

func (c *busyCluster) answer(w http.ResponseWriter, r *http.Request) (answered bool) {
	query, path := r.URL.Query(), namespacedPath.FindStringSubmatch(r.URL.Path)
	switch watches := query.Has("watch"); {
	case c.namespaces.Load() == nil:
		return false
	case watches && r.URL.Path == "/api/v1/nodes" && query.Get("labelSelector") == "":
		stream(w, r, "v1", "Node", busyNodes, func(i int) any { return generatedNode(i) })
	case watches && r.URL.Path == "/api/v1/pods":
		c.podWatches.Add(1)
		defer c.podWatches.Add(-1)
		churn(w, r, podsEach, c.pod)
	case watches && r.URL.Path == "/apis/apps/v1/replicasets":
		churn(w, r, 1, c.replicaSet)
	case watches && r.URL.Path == "/apis/apps/v1/deployments":
		churn(w, r, 1, c.deployment)
	case path != nil && path[3] != "":
		i, _ := strconv.Atoi(path[3])
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(c.record(i))
	case path != nil && path[2] == "secrets" && watches && query.Get("labelSelector") == helmhistory.Selector:
		own := c.instancesIn(path[1])
		stream(w, r, "meta.k8s.io/v1", "PartialObjectMetadata", len(own), func(i int) any {
			return object{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": c.record(own[i]).ObjectMeta}
		})
	case path != nil && path[2] == "pods" && !watches && query.Has("fieldSelector"):
		c.listPods(w, path[1]) // An older server samples the use of each namespace once a minute.
	default:
		return false
	}
	return true
}

func (c *busyCluster) instancesIn(namespace string) (own []int) {
	all := *c.namespaces.Load()
	for i := slices.Index(all, namespace); i >= 0 && i < instanceCount; i += len(all) {
		own = append(own, i)
	}
	return own
}

func (c *busyCluster) listPods(w http.ResponseWriter, namespace string) {
	list := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	for _, i := range c.instancesIn(namespace) {
		for replica := range podsEach {
			list.Items = append(list.Items, *c.pod(i, replica, true).(*corev1.Pod))
		}
	}
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	_ = protobuf.Serializer.Encode(list, w)
}

// churn goes by the clock, so that the watches of all kinds change the same instance at the same time.
func churn(w http.ResponseWriter, r *http.Request, each int, generate func(i, replica int, ready bool) runtime.Object) {
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	frames := protobuf.StreamSerializer
	events := restwatch.NewEncoder(streaming.NewEncoder(frames.NewFrameWriter(w), frames.Serializer), protobuf.Serializer)
	// A client that leaves ends the request, which is all that an error could mean.
	send := func(what watch.EventType, object runtime.Object) {
		_ = events.Encode(&watch.Event{Type: what, Object: object})
	}
	if r.URL.Query().Has("sendInitialEvents") {
		for i := range instanceCount * each {
			send(watch.Added, generate(i/each, i%each, true))
		}
		end := generate(0, 0, true)
		end.(metav1.Object).SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		send(watch.Bookmark, end)
	}
	period := time.Second / time.Duration(*changes)
	for step := time.Now().UnixNano()/int64(period) + 1; r.Context().Err() == nil; step++ {
		w.(http.Flusher).Flush()
		time.Sleep(time.Until(time.Unix(0, step*int64(period))))
		// A pod is ready again after five seconds.
		ready, turn := step%2 == 1, step/2-step%2*int64(*changes)*5/2
		changed := generate(int(turn%instanceCount*37%instanceCount), 0, ready)
		changed.(metav1.Object).SetResourceVersion(fmt.Sprint(step))
		send(watch.Modified, changed)
	}
}

func (c *busyCluster) meta(i int, kind, suffix string) metav1.ObjectMeta {
	all, name := *c.namespaces.Load(), fmt.Sprint("app-", i)
	return metav1.ObjectMeta{
		Name: name + suffix, Namespace: all[i%len(all)], UID: types.UID(fmt.Sprintf("%036s", kind+name+suffix)), ResourceVersion: "1", ManagedFields: managedFields,
		Labels:      map[string]string{workload.InstanceLabel: name, "app.kubernetes.io/name": "app", "app.kubernetes.io/managed-by": "Helm"},
		Annotations: map[string]string{workload.ReleaseAnnotation: name, "deployment.kubernetes.io/revision": "1"},
	}
}

func ownedBy(object metav1.ObjectMeta, kind string, owner metav1.ObjectMeta) metav1.ObjectMeta {
	object.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&owner, appsv1.SchemeGroupVersion.WithKind(kind))}
	return object
}

func readyPods(all bool) int32 {
	if all {
		return podsEach
	}
	return podsEach - 1
}

func (c *busyCluster) deployment(i, _ int, ready bool) runtime.Object {
	return &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: c.meta(i, "Deployment", ""),
		Spec:   appsv1.DeploymentSpec{Replicas: new(int32(podsEach)), Template: corev1.PodTemplateSpec{Spec: generatedPod(10, 1).Spec}},
		Status: appsv1.DeploymentStatus{Replicas: podsEach, UpdatedReplicas: podsEach, ReadyReplicas: readyPods(ready), AvailableReplicas: readyPods(ready)},
	}
}

func (c *busyCluster) replicaSet(i, _ int, ready bool) runtime.Object {
	return &appsv1.ReplicaSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ReplicaSet"}, ObjectMeta: ownedBy(c.meta(i, "ReplicaSet", "-7c9f8"), "Deployment", c.meta(i, "Deployment", "")),
		Spec:   appsv1.ReplicaSetSpec{Replicas: new(int32(podsEach)), Template: corev1.PodTemplateSpec{Spec: generatedPod(10, 1).Spec}},
		Status: appsv1.ReplicaSetStatus{Replicas: podsEach, ReadyReplicas: readyPods(ready), AvailableReplicas: readyPods(ready)},
	}
}

func (c *busyCluster) pod(i, replica int, ready bool) runtime.Object {
	pod := generatedPod(10, 1)
	pod.ObjectMeta = ownedBy(c.meta(i, "Pod", fmt.Sprint("-7c9f8-", replica)), "ReplicaSet", c.meta(i, "ReplicaSet", "-7c9f8"))
	pod.Annotations, pod.Spec.NodeName = nil, fmt.Sprintf("node-%04d", (i*podsEach+replica)%busyNodes)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	if !ready {
		pod.Status.Conditions[0].Status = corev1.ConditionFalse
	}
	return pod
}

// record is stamped as made by the operation that has the instance's name for its ID.
func (c *busyCluster) record(i int) *corev1.Secret {
	meta := c.meta(i, "Secret", "")
	name := meta.Name
	meta.Name, meta.Labels, meta.Annotations, meta.ManagedFields = helmhistory.RecordName(name, 1), helmhistory.RecordLabels(name, 1, "deployed"), nil, nil
	meta.Labels["berth.sh/operation"], meta.Labels["berth.sh/revision"] = name, "1"
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
	_ = json.NewEncoder(zipped).Encode(object{
		"name": name, "version": 1, "info": object{"status": "deployed"}, "chart": object{"metadata": object{"name": "app"}},
		"manifest": fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d}}", name, podsEach),
	})
	_ = zipped.Close()
	data := map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed.Bytes())}
	return &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: meta, Data: data}
}
