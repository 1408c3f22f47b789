package instance

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/snapshot"
)

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// helmRecords is a release's history as the cluster has it, read from labels with the tenant's token.
type helmRecords struct {
	place home
	// revisions are oldest first.
	revisions []helmRevision
}

type helmRevision struct {
	secret string
	number int
	status common.Status
	// madeBy is the operation stamped on it, if any.
	madeBy string
}

func (s *Instances) helmRecords(ctx context.Context, r record) (records helmRecords, err error) {
	if records.place, err = s.locate(ctx, r, tokenLifetime); err != nil {
		return records, err
	}
	releases, err := records.place.releases(ctx, r.Name)
	records.revisions = releases[r.Name]
	return records, err
}

// releases lists the revisions of one release, or of all if name is empty, oldest first.
func (p home) releases(ctx context.Context, name string) (map[string][]helmRevision, error) {
	client, err := metadata.NewForConfig(p.impatient())
	if err != nil {
		return nil, err
	}
	selector := labels.Set{"owner": "helm"}
	if name != "" {
		selector["name"] = name
	}
	list, err := client.Resource(secrets).Namespace(p.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, cluster.Failure(p.Cluster, err)
	}
	releases := map[string][]helmRevision{}
	for _, item := range list.Items {
		if number, _ := strconv.Atoi(item.Labels["version"]); number > 0 {
			revision := helmRevision{item.Name, number, common.Status(item.Labels["status"]), release.MadeBy(item.Labels, number)}
			releases[item.Labels["name"]] = append(releases[item.Labels["name"]], revision)
		}
	}
	for _, revisions := range releases {
		slices.SortFunc(revisions, func(a, b helmRevision) int { return cmp.Compare(a.number, b.number) })
	}
	return releases, nil
}

// last is the zero revision if there is none.
func (h helmRecords) last() (revision helmRevision) {
	if len(h.revisions) > 0 {
		revision = h.revisions[len(h.revisions)-1]
	}
	return revision
}

func (h helmRecords) open(ctx context.Context, revision helmRevision) (*helm.Release, error) {
	client, err := dynamic.NewForConfig(h.place.impatient())
	if err != nil {
		return nil, err
	}
	object, err := client.Resource(secrets).Namespace(h.place.Namespace).Get(ctx, revision.secret, metav1.GetOptions{})
	if err != nil {
		return nil, cluster.Failure(h.place.Cluster, err)
	}
	stored, err := snapshot.Revision{Record: object}.Open()
	if err != nil || stored.Info == nil || stored.Chart == nil || stored.Chart.Metadata == nil {
		return nil, fault.Conflict.Errorf("Secret %s holds no readable Helm release", revision.secret)
	}
	return stored, nil
}
