package instance

import (
	"context"

	helm "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/release"
)

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// helmRecords is a release's history as the cluster has it, read from labels with the tenant's token.
type helmRecords struct {
	place home
	helmhistory.History
}

// madeBy is the operation stamped on a revision, if any.
func madeBy(revision helmhistory.Revision) string {
	if revision.Record == nil {
		return ""
	}
	return release.MadeBy(revision.Record.GetLabels(), revision.Number)
}

func (s *Instances) helmRecords(ctx context.Context, r record) (records helmRecords, err error) {
	if records.place, err = s.locate(ctx, r, tokenLifetime); err != nil {
		return records, err
	}
	releases, err := records.place.releases(ctx, r.Name)
	records.History = releases[r.Name]
	return records, err
}

// releases lists the history of one release, or of all if name is empty.
func (p home) releases(ctx context.Context, name string) (map[string]helmhistory.History, error) {
	clients, err := p.clients()
	if err != nil {
		return nil, err
	}
	releases, err := helmhistory.List(ctx, clients.Metadata.Resource(secrets).Namespace(p.Namespace), name)
	if err != nil {
		return nil, cluster.Failure(p.Cluster, err)
	}
	return releases, nil
}

func (h helmRecords) open(ctx context.Context, revision helmhistory.Revision) (*helm.Release, error) {
	clients, err := h.place.clients()
	if err != nil {
		return nil, err
	}
	object, err := clients.Dynamic.Resource(secrets).Namespace(h.place.Namespace).Get(ctx, revision.Record.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, cluster.Failure(h.place.Cluster, err)
	}
	stored, err := helmhistory.Revision{Record: object}.Open()
	if err != nil || stored.Info == nil || stored.Chart == nil || stored.Chart.Metadata == nil {
		return nil, fault.Conflict.Errorf("Secret %s holds no readable Helm release", revision.Record.GetName())
	}
	return stored, nil
}
