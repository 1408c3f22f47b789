package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// stuck is how long any one thing may take.
const stuck = 5 * time.Minute

// user takes random steps with one instance, through Berth and beside it, and knows what each must lead to.
type user struct {
	*arena
	name   string
	random *rand.Rand
	model
	done []finished
	// blows have fallen during the current step.
	blows atomic.Int32
}

// model is what the steps so far must have led to.
type model struct {
	// revisions are those of Berth's history, oldest first.
	revisions []expectedRevision
	status    instance.Status
	// count is the Deployment's number of replicas, or gone.
	count   int
	expired bool
}

const gone = -1

type expectedRevision struct {
	// size is a value of the revision, which also names its one ConfigMap.
	size   int
	failed bool
}

type finished struct {
	kind string
	took time.Duration
}

func (f finished) String() string { return f.kind }

func (u *user) work(enough *atomic.Bool) {
	for len(u.revisions) > 0 || !enough.Load() {
		next, start := u.choose(enough.Load()), time.Now()
		err := next.take(u)
		took := time.Since(start)
		if err == nil {
			err = errors.Join(u.verify(), u.verifyHealth())
		}
		if err != nil {
			u.t.Errorf("%s, step %d (%s), after %v: %v", u.name, len(u.done), next.name, u.done[max(len(u.done)-5, 0):], err)
			return
		}
		u.blows.Store(0)
		u.done = append(u.done, finished{next.name, took})
	}
}

func (u *user) choose(last bool) step {
	switch {
	case len(u.revisions) == 0:
		return install
	case last || len(u.revisions) == release.MaxHistory:
		return uninstall
	}
	var possible []step
	for _, s := range steps {
		if s.possible(u.model) {
			possible = append(possible, slices.Repeat([]step{s}, s.weight)...)
		}
	}
	return possible[u.random.IntN(len(possible))]
}

func (u *user) path(below string) string { return "/instances/" + u.name + below }

// operate asks Berth for an operation, and waits until the model's status is reached.
func (u *user) operate(request string, body any) error {
	answer, err := u.call(request, body)
	if err != nil || answer.Status != http.StatusAccepted {
		return errors.Join(fmt.Errorf("not accepted: %d %s", answer.Status, answer.Body), err)
	}
	return u.await(func(current instance.Instance) (bool, error) {
		if current.Busy() || current.Status == u.status {
			return !current.Busy(), nil
		}
		return false, fmt.Errorf("it ended as %s: %s", current.Status, current.Operation.Cause)
	})
}

// notice waits until Berth has come to the model's status and revision by itself.
func (u *user) notice() error {
	return u.await(func(current instance.Instance) (bool, error) {
		latest := fmt.Sprint(u.revisions[len(u.revisions)-1].size)
		return !current.Busy() && current.Status == u.status && current.Revision == len(u.revisions) && fmt.Sprint(current.Values["size"]) == latest, nil
	})
}

func (u *user) call(request string, body any) (servertest.Response, error) {
	return u.replicas.call(u.workspace, fmt.Sprint(u.name, "-", len(u.done)), request, body)
}

func (u *user) instance() (current instance.Instance, found bool, _ error) {
	answer, err := u.call("GET "+u.path(""), nil)
	if answer.Status == http.StatusNotFound && len(u.revisions) == 0 {
		return current, false, nil
	}
	if err != nil || answer.Status != http.StatusOK || json.Unmarshal([]byte(answer.Body), &current) != nil {
		return current, false, errors.Join(fmt.Errorf("lost: %d %s", answer.Status, answer.Body), err)
	}
	return current, true, nil
}

func (u *user) await(reached func(instance.Instance) (bool, error)) (err error) {
	var current instance.Instance
	for start, found := time.Now(), false; time.Since(start) < stuck; time.Sleep(200 * time.Millisecond) {
		if current, found, err = u.instance(); !found {
			return err
		}
		if done, err := reached(current); done || err != nil {
			return err
		}
	}
	seen, _ := u.command("kubectl", "describe", "deployments,replicasets,pods,quota").CombinedOutput()
	return fmt.Errorf("stuck as %s at revision %d: %s\n%s", current.Status, current.Revision, current.Operation.Progress, seen)
}
