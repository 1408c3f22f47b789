package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/sandbox"
)

type object = map[string]any

// quota has room for vllm-serve with its defaults, and then no CPU left.
var quota = object{
	"requests.cpu":               "8",
	"requests.memory":            "128Gi",
	"requests.nvidia.com/gpu":    "4",
	"requests.nvidia.com/gpumem": "163840",
	"requests.storage":           "200Gi",
	"pods":                       "50",
}

// step is one request. It is done, too, if it is refused with the status of having nothing to do.
type step struct {
	text, method, path string
	body               object
	nothingToDo        int
}

func (d *Demo) setUp(ctx context.Context, cluster sandbox.Info) error {
	admin, refusal := d.signIn(ctx)
	// The marker is written last, so a setup that was interrupted is repeated.
	marker, addresses := d.path("addresses"), fmt.Sprintln(cluster.Ports.APIServer, cluster.Ports.Registry)
	addresses += cluster.PrometheusURL()
	known, err := os.ReadFile(marker)
	first := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !first, string(known) == addresses:
		return err
	case refusal != nil:
		return fmt.Errorf("cannot sign in to set the server up; put admin's password in BERTH_ADMIN_PASSWORD: %w", refusal)
	}
	steps, err := stepsFor(cluster, first)
	if err != nil {
		return err
	}
	if cluster.Prometheus {
		steps = append(steps, step{"Naming the Prometheus of cluster sandbox", http.MethodPut, "/clusters/sandbox/prometheus", object{"url": cluster.PrometheusURL()}, http.StatusNotFound})
	}
	if err := d.take(ctx, admin, steps); err != nil {
		return err
	}
	return os.WriteFile(marker, []byte(addresses), 0o600)
}

func (d *Demo) take(ctx context.Context, admin *client.Client, steps []step) error {
	for _, s := range steps {
		d.Progress(s.text)
		if err := admin.Do(ctx, s.method, s.path, s.body); err != nil && client.StatusOf(err) != s.nothingToDo {
			return fmt.Errorf("%s %s: %w", s.method, s.path, err)
		}
	}
	return nil
}

func stepsFor(cluster sandbox.Info, first bool) ([]step, error) {
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	if !first {
		return []step{
			{"Updating the address of cluster sandbox", http.MethodPatch, "/clusters/sandbox", object{"kubeconfig": string(kubeconfig)}, http.StatusNotFound},
			{"Updating the address of registry charts", http.MethodPut, "/registries/charts", object{"url": cluster.ChartsURL(), "plainHttp": true}, http.StatusNotFound},
		}, err
	}
	return []step{
		{"Adding cluster sandbox", http.MethodPost, "/clusters", object{"name": "sandbox", "kubeconfig": string(kubeconfig)}, http.StatusConflict},
		{"Adding registry charts", http.MethodPost, "/registries", object{"name": "charts", "url": cluster.ChartsURL(), "plainHttp": true}, http.StatusConflict},
		{"Creating workspace demo", http.MethodPost, "/workspaces", object{"name": "demo"}, http.StatusConflict},
		{"Binding it to the cluster", http.MethodPut, "/workspaces/demo/bindings/sandbox", object{"quota": quota}, http.StatusOK},
	}, err
}
