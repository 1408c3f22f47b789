package lifecycle

import (
	"fmt"
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestWhatAnOperationHasPutOnTheClusterCountsOnce(t *testing.T) {
	w := onSQLite(t)
	check := func(cpu string) servertest.Response {
		return w.Do("POST /checks", object{"name": "next", "chart": servertest.App, "values": object{"cpu": cpu}})
	}
	w.Install("hooked", object{"cpu": "600m", "hookState": "running"}).Want(http.StatusAccepted)
	w.Install("loading", object{"cpu": "600m", "state": "never-ready"}).Want(http.StatusAccepted)
	// The checks fall before, while and after the second one's pod appears.
	w.Until("loading", func(instance.Instance) bool {
		check("800m").Want(http.StatusOK, `"verdict":"runs"`)
		pods, err := w.platform.Cluster.Client.CoreV1().Pods(w.Name).List(t.Context(), metav1.ListOptions{LabelSelector: "app=loading"})
		return err == nil && len(pods.Items) > 0
	})
	check("800m").Want(http.StatusOK, `"verdict":"runs"`)
	check("900m").Want(http.StatusOK, `"quota/exceeded"`, "operations in flight hold", `"values":{"cpu":"800m"}`)
}

func TestABurstGetsAllOfTheQuotaAndNoMore(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		var requests []func() (servertest.Response, error)
		for i, replicas := 0, []servertest.Workspace{w.Workspace, w.replica()}; i < 6; i++ {
			requests = append(requests, func() (servertest.Response, error) {
				return replicas[i%2].Try("POST /instances", object{"name": fmt.Sprint("app", i), "chart": servertest.App, "values": object{"cpu": "500m"}})
			})
		}
		same(t, []int{202, 202, 202, 202, 422, 422}, race(t, requests...))
	})
}
