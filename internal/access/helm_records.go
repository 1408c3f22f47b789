package access

import (
	"context"

	helm "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/release"
)

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// HelmRecords is a release's history as the cluster has it, read from labels with the tenant's token.
type HelmRecords struct {
	Place Place
	helmhistory.History
}

// MadeBy is the operation stamped on a revision, if any.
func MadeBy(revision helmhistory.Revision) string {
	if revision.Record == nil {
		return ""
	}
	return release.MadeBy(revision.Record.GetLabels(), revision.Number)
}

// HelmRecords reads the history of a workspace's release.
func (l Locator) HelmRecords(ctx context.Context, workspace, cluster, name string) (records HelmRecords, err error) {
	if records.Place, err = l.Locate(ctx, workspace, cluster, TokenLifetime); err != nil {
		return records, err
	}
	releases, err := records.Place.list(ctx, name)
	if apierrors.IsForbidden(err) && l.NamespaceIsGone(ctx, records.Place.Cluster, records.Place.Namespace) {
		return records, nil
	}
	records.History = releases[name]
	return records, records.Place.failure(err)
}

// Open fetches and decodes one of the revisions.
func (h HelmRecords) Open(ctx context.Context, revision helmhistory.Revision) (*helm.Release, error) {
	clients, err := h.Place.Clients()
	if err != nil {
		return nil, err
	}
	object, err := clients.Dynamic.Resource(secrets).Namespace(h.Place.Namespace).Get(ctx, revision.Record.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, cluster.Failure(h.Place.Cluster, err)
	}
	stored, err := helmhistory.Revision{Record: object}.Open()
	if err != nil || stored.Info == nil || stored.Chart == nil || stored.Chart.Metadata == nil {
		return nil, fault.Conflict.Errorf("Secret %s holds no readable Helm release", revision.Record.GetName())
	}
	return stored, nil
}

// Releases lists the history of one release, or of all if name is empty.
func (p Place) Releases(ctx context.Context, name string) (map[string]helmhistory.History, error) {
	releases, err := p.list(ctx, name)
	return releases, p.failure(err)
}

func (p Place) list(ctx context.Context, name string) (map[string]helmhistory.History, error) {
	clients, err := p.Clients()
	if err != nil {
		return nil, err
	}
	return helmhistory.List(ctx, clients.Metadata.Resource(secrets).Namespace(p.Namespace), name)
}

func (p Place) failure(err error) error { return cluster.Failure(p.Cluster, err) }

// NamespaceIsGone asks with the cluster's credential, since the tenant's rights go with the namespace.
func (l Locator) NamespaceIsGone(ctx context.Context, cluster, namespace string) bool {
	admin, err := l.Admin(ctx, cluster)
	if err != nil {
		return false
	}
	found, err := admin.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && found.DeletionTimestamp != nil
}
