package chaos

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// step changes the model and the instance alike, and returns once Berth has caught up.
type step struct {
	name     string
	weight   int
	possible func(model) bool
	take     func(*user) error
}

var (
	install   = step{name: "install", take: func(u *user) error { return u.deploy("POST /instances") }}
	uninstall = step{"uninstall", 2, always, func(u *user) error {
		u.model = model{count: gone}
		return u.operate("DELETE "+u.path(""), nil)
	}}
)

var steps = []step{
	uninstall,
	{"upgrade", 6, always, func(u *user) error { return u.deploy("PUT " + u.path("")) }},
	{"rollback", 3, func(m model) bool { return m.installed() && len(m.revisions) > 1 }, (*user).rollBack},
	{"stop", 2, model.runs, func(u *user) error {
		u.status, u.count = instance.Stopped, 0
		return u.operate("POST "+u.path("/stop"), nil)
	}},
	{"resume", 6, model.stopped, func(u *user) error {
		u.status, u.count, u.expired = instance.Deployed, 1, false
		return u.operate("POST "+u.path("/resume"), nil)
	}},
	{"expire", 2, model.runs, (*user).expire},
	{"helm upgrade", 2, model.helmMayStart, (*user).helmUpgrade},
	// After a failed revision, Helm would leave the objects of the one before.
	{"helm uninstall", 1, func(m model) bool { return m.installed() && m.status != instance.Failed }, (*user).helmUninstall},
	{"killed helm", 1, model.runs, (*user).killHelm},
	{"kubectl scale down", 1, model.runs, (*user).scaleDownAndUp},
	{"kubectl scale up", 4, model.stopped, (*user).scaleUp},
	{"kubectl delete pods", 1, model.runs, func(u *user) error { return u.beside("kubectl", "delete", "pods", "-l", "app="+u.name) }},
	{"kubectl delete deployment", 1, model.runs, func(u *user) error {
		u.count = gone
		return u.beside("kubectl", "delete", "deployment", u.name, "--cascade=foreground")
	}},
}

func always(model) bool { return true }

func (m model) installed() bool    { return m.status != instance.Uninstalled }
func (m model) stopped() bool      { return m.status == instance.Stopped }
func (m model) runs() bool         { return m.status == instance.Deployed && m.count > 0 }
func (m model) helmMayStart() bool { return m.installed() && !m.expired }

func (m *model) start(size int) {
	if !m.installed() {
		m.revisions = nil
	}
	m.revisions, m.status, m.count, m.expired = append(m.revisions, expectedRevision{size: size}), instance.Deployed, 1, false
}

func (u *user) deploy(request string) error {
	size := len(u.done)
	values := servertest.Object{"size": size, "configs": []int{size}, "hookState": []string{"", "done"}[u.random.IntN(2)]}
	body := servertest.Object{"name": u.name, "chart": servertest.App, "values": values, "baseRevision": len(u.revisions)}
	u.start(size)
	return u.operate(request, body)
}

func (u *user) rollBack() error {
	target := u.random.IntN(len(u.revisions))
	for u.revisions[target].failed {
		target--
	}
	u.start(u.revisions[target].size)
	return u.operate("POST "+u.path("/rollback"), servertest.Object{"revision": target + 1})
}

// expire allows for a repeat of its request, which comes too late.
func (u *user) expire() error {
	if answer, err := u.call("POST "+u.path("/extend"), servertest.Object{"lifetime": "1ms"}); err != nil || answer.Status != http.StatusOK && answer.Status != http.StatusConflict {
		return errors.Join(fmt.Errorf("not extended: %d %s", answer.Status, answer.Body), err)
	}
	u.status, u.count, u.expired = instance.Stopped, 0, true
	return u.notice()
}
