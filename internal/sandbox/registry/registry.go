// Package registry is the sandbox's OCI registry: go-containerregistry's, with manifests that outlast it.
package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Serve keeps its state in dir, and returns only on failure.
func Serve(address, dir string) error {
	handler, err := Open(dir)
	if err != nil {
		return err
	}
	server := http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: time.Minute}
	return server.ListenAndServe()
}

// Registry records each change to a manifest, because the library keeps only blobs on disk.
type Registry struct {
	inner http.Handler

	mu      sync.Mutex
	journal *os.File
}

type change struct {
	Method    string `json:"method"`
	Path      string `json:"path"`
	MediaType string `json:"mediaType"`
	Body      []byte `json:"body"`
}

// Open returns the registry that dir holds, which may be new.
func Open(dir string) (*Registry, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	journal, err := os.OpenFile(filepath.Join(dir, "manifests.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	r := &Registry{
		inner:   registry.New(registry.WithBlobHandler(registry.NewDiskBlobHandler(dir)), registry.Logger(log.New(io.Discard, "", 0))),
		journal: journal,
	}
	if err := r.replay(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", journal.Name(), err), journal.Close())
	}
	return r, nil
}

func (r *Registry) replay() error {
	for decoder := json.NewDecoder(r.journal); decoder.More(); {
		var c change
		if err := decoder.Decode(&c); err != nil {
			return err
		}
		request := httptest.NewRequest(c.Method, c.Path, bytes.NewReader(c.Body))
		request.Header.Set("Content-Type", c.MediaType)
		r.inner.ServeHTTP(httptest.NewRecorder(), request)
	}
	return nil
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	changes := request.Method == http.MethodPut || request.Method == http.MethodDelete
	if !changes || path.Base(path.Dir(request.URL.Path)) != "manifests" {
		r.inner.ServeHTTP(w, request)
		return
	}
	// A change that is refused now is refused again when it is replayed.
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.record(request); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	r.inner.ServeHTTP(w, request)
}

func (r *Registry) record(request *http.Request) error {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	return json.NewEncoder(r.journal).Encode(change{request.Method, request.URL.EscapedPath(), request.Header.Get("Content-Type"), body})
}
