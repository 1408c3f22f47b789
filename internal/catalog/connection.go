package catalog

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/utils/lru"

	"github.com/berth-sh/berth/internal/fault"
)

// connection is a source with what it has cached. It lasts until its registry changes.
type connection struct {
	source
	name      string
	updatedAt time.Time
	archives  *lru.Cache
	status    listingCache[RegistryStatus]
	// late is set while a listing is loading for which a search has waited in vain.
	late atomic.Bool
}

// connect reads the registry's row each time, so that a change made on any replica holds on all.
func (c *Catalog) connect(ctx context.Context, name string) (*connection, error) {
	stored, err := c.load(ctx, name)
	if err != nil {
		return nil, err
	}
	if kept, ok := c.connections.Load(name); ok && kept.(*connection).updatedAt.Equal(stored.updatedAt) {
		return kept.(*connection), nil
	}
	opened, err := stored.open()
	if err == nil {
		c.connections.Store(name, opened)
	}
	return opened, err
}

func (r storedRegistry) open() (*connection, error) {
	home, err := r.home()
	if err != nil {
		return nil, err
	}
	transport, err := newAddressGuard(home, r.RegistrySettings)
	if err != nil {
		return nil, fault.Invalid.Fieldf("caCert", "%w", err)
	}
	opened := &connection{name: r.Name, updatedAt: r.updatedAt, archives: lru.New(keptArchives)}
	opened.status.load = opened.test
	if r.kind() == "classic" {
		opened.source = newClassic(home, &http.Client{Transport: authTransport{home, r.credentials, transport}})
	} else if opened.source, err = newOCI(home, r.Charts, r.credentials, transport); err != nil {
		return nil, fault.Invalid.Fieldf("url", "%.200q is not the name of a host", home.Host)
	}
	return opened, nil
}

func (s RegistrySettings) kind() string {
	if strings.HasPrefix(s.URL, "oci://") {
		return "oci"
	}
	return "classic"
}

// home is the URL with the scheme that is really spoken.
func (s RegistrySettings) home() (*url.URL, error) {
	home, err := url.Parse(strings.TrimSuffix(s.URL, "/index.yaml"))
	switch {
	case err != nil || home.Host == "" || s.kind() != "oci" && home.Scheme != "https" && home.Scheme != "http":
		return nil, fault.Invalid.Fieldf("url", "a registry's URL is oci://host/path, or the https:// address of a classic repository")
	case home.User != nil || home.RawQuery != "":
		return nil, fault.Invalid.Fieldf("url", "every user can see a registry's URL, so it takes no password or query: give credentials apart from it")
	case s.kind() == "oci" && s.PlainHTTP:
		home.Scheme = "http"
	case s.kind() == "oci":
		home.Scheme = "https"
	}
	if home.Host == "docker.io" { // Docker Hub's API is not at its own name.
		home.Host = "registry-1.docker.io"
	}
	return home, nil
}
