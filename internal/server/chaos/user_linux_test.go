package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// stuck is how long any one thing may take.
const stuck = 5 * time.Minute

// user runs random operations on one instance, and knows what each revision must hold.
type user struct {
	*arena
	name   string
	random *rand.Rand
	// sizes holds each revision's value of size, which also names its one ConfigMap.
	sizes []int
	done  []finished
	// blows have fallen during the current operation.
	blows atomic.Int32
}

type finished struct {
	kind string
	took time.Duration
}

func (u *user) work(enough *atomic.Bool) {
	for len(u.sizes) > 0 || !enough.Load() {
		kind, start := u.choose(enough.Load()), time.Now()
		err := u.operate(kind)
		took := time.Since(start)
		if err == nil {
			err = u.verify()
		}
		if err != nil {
			u.t.Errorf("%s, operation %d (%s): %v", u.name, len(u.done), kind, err)
			return
		}
		u.blows.Store(0)
		u.done = append(u.done, finished{kind, took})
	}
}

func (u *user) choose(last bool) string {
	switch roll := u.random.IntN(10); {
	case len(u.sizes) == 0:
		return "install"
	case last || roll < 2 || len(u.sizes) == 10:
		return "uninstall"
	case roll < 5 && len(u.sizes) > 1:
		return "rollback"
	default:
		return "upgrade"
	}
}

func (u *user) operate(kind string) error {
	size, path := len(u.done), "/instances/"+u.name
	values := servertest.Object{"size": size, "configs": []int{size}, "hookState": []string{"", "done"}[u.random.IntN(2)]}
	request, body := "PUT "+path, any(servertest.Object{"name": u.name, "chart": servertest.App, "values": values, "baseRevision": len(u.sizes)})
	switch kind {
	case "install":
		request = "POST /instances"
	case "rollback":
		target := u.random.IntN(len(u.sizes))
		request, body, size = "POST "+path+"/rollback", servertest.Object{"revision": target + 1}, u.sizes[target]
	case "uninstall":
		request, body = "DELETE "+path, nil
	}
	answer, err := u.call(request, body)
	if err != nil || answer.Status != http.StatusAccepted {
		return errors.Join(fmt.Errorf("not accepted: %d %s", answer.Status, answer.Body), err)
	}
	if u.sizes = append(u.sizes, size); kind == "uninstall" {
		u.sizes = nil
	}
	return u.await()
}

// call repeats a request, on any replica and with one key, until a server gives an answer that is not an outage.
func (u *user) call(request string, body any) (answer servertest.Response, err error) {
	client := u.workspace.With("Idempotency-Key", fmt.Sprint(u.name, "-", len(u.done)))
	for start := time.Now(); time.Since(start) < stuck; time.Sleep(200 * time.Millisecond) {
		client.URL = u.replicas[rand.IntN(len(u.replicas))].url.Load().(string)
		if answer, err = u.workspace.As(client).Try(request, body); err == nil && answer.Status < http.StatusInternalServerError {
			break
		}
	}
	return answer, err
}

func (u *user) await() error {
	var current instance.Instance
	for start := time.Now(); time.Since(start) < stuck; time.Sleep(200 * time.Millisecond) {
		answer, err := u.call("GET /instances/"+u.name, nil)
		if answer.Status == http.StatusNotFound && len(u.sizes) == 0 {
			return nil
		}
		if err != nil || answer.Status != http.StatusOK || json.Unmarshal([]byte(answer.Body), &current) != nil {
			return errors.Join(fmt.Errorf("lost: %d %s", answer.Status, answer.Body), err)
		}
		if current.Status == instance.Deployed && len(u.sizes) > 0 {
			return nil
		}
		if !current.Status.Pending() {
			return fmt.Errorf("it ended as %s: %s", current.Status, current.Operation.Cause)
		}
	}
	seen, _ := exec.Command("kubectl", "describe", "deployments,replicasets,pods,quota", "-n", u.workspace.Name, "--kubeconfig", u.cluster.Kubeconfig()).CombinedOutput()
	return fmt.Errorf("stuck as %s: %s\n%s", current.Status, current.Operation.Progress, seen)
}
