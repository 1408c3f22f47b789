// Package line keeps the operations that wait for room on each cluster, in the order of their arrival, and finds those that may start.
//
// A waiting operation is two rows and no job. Every replica makes passes over the numbers of what they want, and has only
// those checked in full that may fit. The cluster's lock of holds lets one check start an operation.
package line

import (
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/health"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/operation"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/secret"
)

// Config is what the lines stand on.
type Config struct {
	instance.Store
	Log     *slog.Logger
	Caches  *clustercache.Caches
	Health  *health.Tracker
	Holds   hold.Holds
	Keys    *secret.Keyring
	Members authz.Members
	Metrics prometheus.Registerer
	Queue   *operation.Queue
	Users   *identity.Directory
}

// Entry is one operation in a line. It is shared, and must not be changed.
type Entry struct {
	Operation string
	instance.Ref
	Cluster   string
	Requester identity.Requester
	GivesUpAt time.Time
	Want      room.Want
	// written is the turn at which Want was stored, and stored its JSON.
	written int64
	stored  string
}

// Lines has one line for each cluster.
type Lines struct {
	Config
	Table      Table
	Requesters Requesters
	metrics    metrics
	byCluster  sync.Map
}

// New starts no operation until Run is called.
func New(config Config) *Lines {
	return &Lines{
		Config: config, Table: Table{db: config.DB, keys: config.Keys, holds: config.Holds},
		Requesters: Requesters{users: config.Users, members: config.Members}, metrics: newMetrics(config.Metrics),
	}
}

func (l *Lines) of(name string) *cluster {
	known, found := l.byCluster.Load(name)
	if !found {
		known, _ = l.byCluster.LoadOrStore(name, &cluster{lines: l, name: name, forecasting: make(chan struct{}, 1)})
	}
	return known.(*cluster)
}
