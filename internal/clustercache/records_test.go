package clustercache_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// expiringAPI takes only the token that names its one record's revision. It is too old for streamed lists, and a watch lasts until ends has a value.
type expiringAPI struct {
	revision atomic.Int32
	ends     chan struct{}
}

func (a *expiringAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	revision, query := int(a.revision.Load()), r.URL.Query()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Header.Get("Authorization") != fmt.Sprint("Bearer ", revision):
		w.WriteHeader(http.StatusUnauthorized)
	case !strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata") || query.Get("labelSelector") != "owner=helm":
		w.WriteHeader(http.StatusForbidden)
	case query.Has("sendInitialEvents"):
		w.WriteHeader(http.StatusUnprocessableEntity)
	case query.Has("watch"):
		w.(http.Flusher).Flush()
		select {
		case <-a.ends:
		case <-r.Context().Done():
		}
	default:
		_ = json.NewEncoder(w).Encode(metav1.PartialObjectMetadataList{
			TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}, ListMeta: metav1.ListMeta{ResourceVersion: "7"},
			Items: []metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{
				Namespace: "team", Name: helmhistory.RecordName("web", revision), Labels: helmhistory.RecordLabels("web", revision, "deployed"),
			}}},
		})
	}
}

func TestRecordsOutlastTheirTokenAndAreNotConfirmedMeanwhile(t *testing.T) {
	api := &expiringAPI{ends: make(chan struct{})}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	var token, missed atomic.Int32
	token.Store(api.revision.Add(1))
	records := clustercache.NewRecords("team", func(context.Context) (*kube.Clients, error) {
		return kube.NewClients(&rest.Config{Host: server.URL, BearerToken: fmt.Sprint(token.Load())})
	})
	records.OnChange(func(change informer.Change) {
		if change.Missed {
			missed.Add(1)
		}
	})
	go records.Run(t.Context())
	confirms := func() bool {
		sent := time.Now()
		records.Confirm(sent)
		return records.Confirmed().Equal(sent)
	}
	await := func(revision int) {
		t.Helper()
		sandboxtest.Eventually(t, func() error {
			if found := records.Of("web"); len(found) != 1 || found[0].Revision().Number != revision || !confirms() {
				return fmt.Errorf("the records are %v, and the last request ended with %w", found, records.Failure())
			}
			return nil
		})
	}
	await(1)

	api.revision.Add(1)
	api.ends <- struct{}{}
	sandboxtest.Eventually(t, func() error {
		if records.Failure() == nil {
			return fmt.Errorf("token %d is still taken", token.Load())
		}
		return nil
	})
	if confirms() {
		t.Error("a watch that is refused was confirmed")
	}
	token.Add(1)
	await(2)
	if missed.Load() != 1 {
		t.Errorf("%d deletions were told as missed, want the first record's", missed.Load())
	}
}
