package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/cancellation"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/check/image"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/descriptions"
	"github.com/berth-sh/berth/internal/gpuuse"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/signon"
	"github.com/berth-sh/berth/internal/usage"
	"github.com/berth-sh/berth/internal/workspace"
)

// Storage says where a server keeps its state.
type Storage struct {
	// Data is the folder for the SQLite database and the generated key.
	Data string
	// DatabaseURL selects PostgreSQL.
	DatabaseURL string
	// EncryptionKey replaces the key file; see secret.Parse.
	EncryptionKey string
}

// KeyFile is where the key is unless EncryptionKey gives it.
func (s Storage) KeyFile() string { return filepath.Join(s.Data, "encryption.key") }

func (s Storage) databaseFile() string { return filepath.Join(s.Data, "berth.db") }

// MustExist keeps a mistyped folder from passing for a server that holds nothing.
func (s Storage) MustExist() error {
	if _, err := os.Stat(s.databaseFile()); s.DatabaseURL == "" && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s holds no database: give the server's --data or --database-url", s.Data)
	}
	return nil
}

// OpenDatabase opens and migrates the database.
func (s Storage) OpenDatabase(ctx context.Context) (*db.DB, error) {
	if s.DatabaseURL != "" && !db.IsPostgresURL(s.DatabaseURL) {
		return nil, errors.New("the database URL must begin with postgres://; leave it out to use SQLite")
	}
	// With both given, nothing is written, and the file system may be read-only.
	if s.DatabaseURL == "" || s.EncryptionKey == "" {
		if err := os.MkdirAll(s.Data, 0o700); err != nil {
			return nil, fmt.Errorf("create the data folder: %w", err)
		}
	}
	return db.Open(ctx, cmp.Or(s.DatabaseURL, s.databaseFile()))
}

// Config is a server's settings. Only Data is needed.
type Config struct {
	Storage
	// TrustedProxies are believed when they name the caller in X-Forwarded-For. Without them,
	// everyone behind a proxy shares one address in the audit log and in the sign-in limit.
	TrustedProxies []netip.Prefix
	OIDC           signon.Config
	// Lease and Workers are those of operation.Config.
	Lease   time.Duration
	Workers int
	// CheckTime is that of admit.Config.
	CheckTime time.Duration
	// Images are the registries that checks may ask about images. Nil means none.
	Images *image.Registries
	// RegistryFiles are those of catalog.Catalog.
	RegistryFiles catalog.CredentialFiles
	// Memory is the bytes that the server and its workers may hold; see memory.New.
	Memory int64
}

// Open connects the services to their database. The caller closes s.DB.
func Open(ctx context.Context, config Config, log *slog.Logger) (*Server, error) {
	d, err := config.OpenDatabase(ctx)
	if err != nil {
		return nil, err
	}
	services, err := wire(ctx, d, config, log)
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return New(services), nil
}

func wire(ctx context.Context, d *db.DB, config Config, log *slog.Logger) (Services, error) {
	keys, err := secret.Load(ctx, d, config.EncryptionKey, config.KeyFile())
	if err != nil {
		return Services{}, err
	}
	s := Services{
		Log: log, DB: d, Memory: memory.New(config.Memory), Metrics: prometheus.NewRegistry(), TrustedProxies: config.TrustedProxies,
		Audit: audit.New(d), Users: identity.New(d), Clusters: cluster.New(d, keys), Catalog: catalog.New(d, keys), Descriptions: descriptions.New(d),
	}
	s.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.Users.MaxAbsence = cmp.Or(config.OIDC.MaxAbsence, s.Users.MaxAbsence)
	s.Catalog.Files = config.RegistryFiles
	s.Prometheus = gpuuse.New(d, keys, s.Clusters)
	s.CancelKeys = cancellation.New(d)
	s.Workspaces = workspace.New(d, s.Clusters)
	s.Members = s.Workspaces.Role
	if s.SignOn, err = signon.New(config.OIDC, d, keys, s.Users, s.Workspaces); err != nil {
		return Services{}, err
	}
	if s.Instances, err = wireInstances(s, keys, config); err != nil {
		return Services{}, err
	}
	s.Usage = &usage.Meter{DB: d, Caches: s.Instances.Caches, Workspaces: s.Workspaces, Deployers: s.Instances.deployers, Releases: s.Instances.Health.Releases}
	return s, nil
}
