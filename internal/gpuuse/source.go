// Package gpuuse reads from a cluster's Prometheus how much its GPUs are really used, by the series of NVIDIA's DCGM exporter.
package gpuuse

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/secret"
)

// Prometheus is the one that a cluster has, without its secrets, and how it answers now.
type Prometheus struct {
	PrometheusSettings
	Username string `json:"username,omitempty"`
	SignsIn  bool   `json:"signsIn" doc:"A token or a password is stored"`
	Series   int    `json:"series" doc:"How many cards and MIG slices have current series"`
	Problem  string `json:"problem,omitempty" doc:"Why it tells nothing of the GPUs' use"`
}

// PrometheusChange replaces the settings. Stored credentials stay unless it gives others, but never go to another host.
type PrometheusChange struct {
	PrometheusSettings
	PrometheusCredential
	Anonymous bool `json:"anonymous,omitempty" doc:"Forget the stored credentials"`
}

// Sources holds each cluster's Prometheus.
type Sources struct {
	db       *db.DB
	keys     *secret.Keyring
	clusters *cluster.Clusters
}

// New returns those kept in d.
func New(d *db.DB, keys *secret.Keyring, clusters *cluster.Clusters) *Sources {
	return &Sources{db: d, keys: keys, clusters: clusters}
}

// Read asks a cluster's Prometheus for the latest samples of all its GPUs, in one query. Without one, it gives fault.NotFound.
func (s *Sources) Read(ctx context.Context, cluster string) (*Samples, error) {
	stored, err := s.find(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return stored.read(ctx)
}

// Get tries a cluster's Prometheus. One that is down is not an error.
func (s *Sources) Get(ctx context.Context, cluster string) (Prometheus, error) {
	if _, err := s.clusters.Get(ctx, cluster); err != nil {
		return Prometheus{}, err
	}
	stored, err := s.find(ctx, cluster)
	if err != nil {
		return Prometheus{}, err
	}
	return stored.describe(stored.read(ctx)), nil
}

// Set stores a Prometheus that answers, even if it has no series yet.
func (s *Sources) Set(ctx context.Context, cluster string, change PrometheusChange) (Prometheus, error) {
	if _, err := s.clusters.Get(ctx, cluster); err != nil {
		return Prometheus{}, err
	}
	before, err := s.find(ctx, cluster)
	if err != nil && !errors.Is(err, fault.NotFound) {
		return Prometheus{}, err
	}
	next, err := before.changed(change)
	if err != nil {
		return Prometheus{}, err
	}
	samples, err := next.read(ctx)
	if err != nil {
		return Prometheus{}, fault.Invalid.Fieldf("url", "%s", err)
	}
	sealed, err := s.keys.SealJSON(label(cluster), next.credential)
	if err != nil {
		return Prometheus{}, err
	}
	return next.describe(samples, nil), s.replace(ctx, cluster, next, `INSERT INTO cluster_prometheus (cluster, settings, credential_sealed) VALUES ($1, $2, $3)
		ON CONFLICT (cluster) DO UPDATE SET settings = $2, credential_sealed = $3`, cluster, db.JSON{V: next.PrometheusSettings}, sealed)
}

// Remove forgets a cluster's Prometheus.
func (s *Sources) Remove(ctx context.Context, cluster string) error {
	_, noCluster := s.clusters.Get(ctx, cluster)
	if _, err := s.find(ctx, cluster); cmp.Or(noCluster, err) != nil {
		return cmp.Or(noCluster, err)
	}
	return s.replace(ctx, cluster, source{}, `DELETE FROM cluster_prometheus WHERE cluster = $1`, cluster)
}

// replace runs the statement that stores next, and audits what that changes.
func (s *Sources) replace(ctx context.Context, cluster string, next source, statement string, args ...any) error {
	return s.db.Locked(ctx, label(cluster), func(ctx context.Context) error {
		before, err := s.find(ctx, cluster)
		if err != nil && !errors.Is(err, fault.NotFound) {
			return err
		}
		var diff audit.Diff
		diff.Address("url", before.URL, next.URL)
		diff.Text("selector", before.Selector, next.Selector)
		diff.Text("tenant", before.Tenant, next.Tenant)
		diff.Secret("caCertificate", "", before.CACertificate, next.CACertificate)
		diff.Text("username", before.credential.Username, next.credential.Username)
		diff.Secret("password", "", before.credential.Password, next.credential.Password)
		diff.Secret("token", "", before.credential.Token, next.credential.Token)
		diff.Note(ctx)
		_, err = s.db.Exec(ctx, statement, args...)
		return cmp.Or(err, s.ReadSoon(ctx, cluster))
	})
}

func (s *Sources) find(ctx context.Context, cluster string) (stored source, _ error) {
	var sealed []byte
	err := s.db.Row(ctx, `SELECT settings, credential_sealed FROM cluster_prometheus WHERE cluster = $1`, cluster).Scan(db.JSON{V: &stored.PrometheusSettings}, &sealed)
	if db.IsMissing(err) {
		return stored, fault.NotFound.Errorf("no Prometheus is named for cluster %s", cluster)
	}
	if err == nil {
		err = s.keys.OpenJSON(label(cluster), sealed, &stored.credential)
	}
	return stored, err
}

func label(cluster string) string { return "prometheus/" + cluster }

func (s source) describe(samples *Samples, failure error) Prometheus {
	shown := Prometheus{PrometheusSettings: s.PrometheusSettings, Username: s.credential.Username, SignsIn: s.credential != PrometheusCredential{}}
	if failure != nil {
		shown.Problem = failure.Error()
		return shown
	}
	switch shown.Series = samples.count(time.Now()); {
	case shown.Series > 0:
	case len(samples.cards) > 0:
		shown.Problem = "its series of the DCGM exporter are not current: see whether it scrapes the exporter at least once a minute, and whether its clock is right"
	case s.Selector != "":
		shown.Problem = "it has no series of the DCGM exporter that match the selector"
	default:
		shown.Problem = "it has no series of the DCGM exporter: see whether the exporter runs, and is scraped"
	}
	return shown
}
