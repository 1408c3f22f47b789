// Package server is Berth's HTTP API. Each file registers the routes of one noun, with the rule that guards each.
package server

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/netip"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cancellation"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/console"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/descriptions"
	"github.com/berth-sh/berth/internal/gpuuse"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/signon"
	"github.com/berth-sh/berth/internal/usage"
	"github.com/berth-sh/berth/internal/workspace"
)

const apiPrefix = "/api/v1"

// Services are what the routes call. Registering a route must not use them, so that OpenAPI needs no database.
type Services struct {
	Log          *slog.Logger
	DB           *db.DB
	Audit        *audit.Log
	CancelKeys   *cancellation.Keys
	Memory       *memory.Budget
	Users        *identity.Directory
	Members      authz.Members
	Clusters     *cluster.Clusters
	Prometheus   *gpuuse.Sources
	Catalog      *catalog.Catalog
	Descriptions *descriptions.Store
	Workspaces   *workspace.Workspaces
	Instances    *Instances
	Usage        *usage.Meter
	// SignOn is nil without an identity provider.
	SignOn  *signon.Provider
	Metrics *prometheus.Registry

	TrustedProxies []netip.Prefix
}

// Server answers HTTP requests.
type Server struct {
	Services
	mux        *http.ServeMux
	api        huma.API
	requests   *prometheus.HistogramVec
	cardCounts cardCounts
	// strangers bounds the audit events of those who have not signed in, who could otherwise fill the disk.
	strangers *rate.Limiter
}

// New returns a server with every route.
func New(services Services) *Server {
	s := &Server{Services: services, mux: http.NewServeMux(), strangers: rate.NewLimiter(0.1, 1000)}
	s.api = humago.NewWithPrefix(s.mux, apiPrefix, apiConfig())
	s.api.UseMiddleware(s.guard)
	s.mux.HandleFunc(apiPrefix+"/", s.noSuchRoute)
	s.mux.Handle("/", console.Handler())

	s.sessionRoutes()
	s.signOnRoutes()
	s.userRoutes()
	s.tokenRoutes()
	s.auditRoutes()
	s.firstRunRoutes()
	s.cancellationRoutes()
	s.clusterRoutes()
	s.registryRoutes()
	s.chartRoutes()
	s.kindRoutes()
	s.workspaceRoutes()
	s.memberRoutes()
	s.bindingRoutes()
	s.secretRoutes()
	s.instanceRoutes()
	s.operationRoutes()
	s.idleRoutes()
	s.diagnosticRoutes()
	s.capacityRoutes()
	s.usageRoutes()
	s.priceRoutes()
	s.webhookRoutes()
	s.vocabularyRoutes()
	s.healthRoutes()
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.observe(s.mux, w, r)
}

// OpenAPI is the document that describes the routes.
func OpenAPI() ([]byte, error) {
	return json.MarshalIndent(New(Services{Metrics: prometheus.NewRegistry()}).api.OpenAPI(), "", "  ")
}

func apiConfig() huma.Config {
	config := huma.DefaultConfig("Berth", "1")
	// The documentation page would load scripts from another host, and the hooks add a $schema field to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Servers = []*huma.Server{{URL: apiPrefix}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"bearer": {Type: "http", Scheme: "bearer"},
		"cookie": {Type: "apiKey", In: "cookie", Name: sessionCookie},
	}
	return config
}

// huma takes these settings from package variables only.
func init() {
	huma.DefaultArrayNullable = false
	huma.NewError = newProblem
}
