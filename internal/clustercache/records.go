package clustercache

import (
	"cmp"
	"context"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Record is the metadata of the Secret in which Helm keeps a revision. Release is empty if its labels name none.
type Record struct {
	metav1.ObjectMeta
	Release string
	Number  int
	Status  common.Status
	// labels take a third of the memory as one text.
	labels string
}

// Revision has a Record with all the labels, and no data.
func (r *Record) Revision() helmhistory.Revision {
	secret := &unstructured.Unstructured{}
	secret.SetNamespace(r.Namespace)
	secret.SetName(r.Name)
	secret.SetUID(r.UID)
	secret.SetResourceVersion(r.ResourceVersion)
	secret.SetCreationTimestamp(r.CreationTimestamp)
	all, _ := labels.ConvertSelectorToLabelsMap(r.labels) // The API server has validated them.
	secret.SetLabels(all)
	return helmhistory.Revision{Number: r.Number, Status: r.Status, Record: secret}
}

func trimRecord(whole runtime.Object) metav1.Object {
	secret, labelled := whole.(metav1.Object), &unstructured.Unstructured{}
	record := &Record{labels: labels.Set(secret.GetLabels()).String(), ObjectMeta: metav1.ObjectMeta{
		Name: secret.GetName(), Namespace: secret.GetNamespace(), UID: secret.GetUID(), ResourceVersion: secret.GetResourceVersion(), CreationTimestamp: secret.GetCreationTimestamp(),
	}}
	labelled.SetLabels(secret.GetLabels())
	for release, history := range helmhistory.ByRelease([]*unstructured.Unstructured{labelled}) {
		record.Release, record.Number, record.Status = release, history[0].Number, history[0].Status
	}
	return record
}

// Records watches the metadata of Helm's records in one namespace, with the tenant's token.
type Records struct{ *informer.Informer }

// NewRecords calls tenant for each request, so that the watch outlasts any one token, and the namespace itself.
func NewRecords(namespace string, tenant func(context.Context) (*kube.Clients, error)) Records {
	return Records{informer.New(tenantSecrets{namespace, tenant}, informer.Options{
		Example: &metav1.PartialObjectMetadata{}, Labels: helmhistory.Selector, Trim: trimRecord,
		Indexers: cache.Indexers{snapshot.ReleaseIndex: func(record any) ([]string, error) { return []string{record.(*Record).Release}, nil }},
	})}
}

// Of returns a release's records, oldest first.
func (r Records) Of(release string) (records []*Record) {
	for _, record := range r.ByIndex(snapshot.ReleaseIndex, release) {
		records = append(records, record.(*Record))
	}
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(a.Number, b.Number) })
	return records
}

type tenantSecrets struct {
	namespace string
	tenant    func(context.Context) (*kube.Clients, error)
}

func (t tenantSecrets) client(ctx context.Context) (metadata.ResourceInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	clients, err := t.tenant(ctx)
	if err != nil {
		return nil, err
	}
	return clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(t.namespace), nil
}

func (t tenantSecrets) List(ctx context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	client, err := t.client(ctx)
	if err != nil {
		return nil, err
	}
	return client.List(ctx, options)
}

func (t tenantSecrets) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	client, err := t.client(ctx)
	if err != nil {
		return nil, err
	}
	return client.Watch(ctx, options)
}
