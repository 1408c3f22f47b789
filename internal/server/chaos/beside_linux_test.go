package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/instance"
)

func (u *user) command(program string, args ...string) *exec.Cmd {
	return exec.Command(program, append(args, "--kubeconfig", u.cluster.Kubeconfig(), "--namespace", u.workspace.Name)...)
}

// beside runs helm or kubectl. Neither outlasts a crash of the API server, so none falls meanwhile.
func (u *user) beside(program string, args ...string) error {
	u.apiServer.RLock()
	defer u.apiServer.RUnlock()
	if output, err := u.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w: %s", program, args, err, output)
	}
	return nil
}

func (u *user) helmArguments(size int) []string {
	return []string{"upgrade", u.name, "../servertest/app", "--wait", fmt.Sprintf("--set=size=%d,configs={%[1]d},namespace=%s", size, u.workspace.Name)}
}

func (u *user) helmUpgrade() error {
	u.start(len(u.done))
	if err := u.beside("helm", u.helmArguments(len(u.done))...); err != nil {
		return err
	}
	return u.notice()
}

func (u *user) helmUninstall() error {
	u.status, u.count, u.expired = instance.Uninstalled, gone, false
	if err := u.beside("helm", "uninstall", u.name, "--cascade=foreground"); err != nil {
		return err
	}
	// Helm's own wait may end before the objects are gone, even with an error.
	return cmp.Or(u.beside("kubectl", "delete", "deployment/"+u.name, "secret/"+u.name, fmt.Sprintf("configmap/%s-%d", u.name, u.revisions[len(u.revisions)-1].size),
		"--ignore-not-found", "--cascade=foreground"), u.notice())
}

// killHelm kills an upgrade while its hook runs, before it has applied anything, and takes its revision over.
func (u *user) killHelm() error {
	size := len(u.done)
	if err := u.abandonHook(size); err != nil {
		return err
	}
	if err := u.await(func(current instance.Instance) (bool, error) { return current.Status == instance.PendingUpgrade, nil }); err != nil {
		return err
	}
	// A repeat of the request finds nothing left to take over.
	if answer, err := u.call("POST "+u.path("/take-over"), nil); err != nil || answer.Status != http.StatusOK && answer.Status != http.StatusConflict {
		return errors.Join(fmt.Errorf("not taken over: %d %s", answer.Status, answer.Body), err)
	}
	u.revisions, u.status = append(u.revisions, expectedRevision{size: size, failed: true}), instance.Failed
	return cmp.Or(u.beside("kubectl", "delete", "job", u.name+"-prepare", "--cascade=foreground"), u.notice())
}

func (u *user) abandonHook(size int) error {
	u.apiServer.RLock()
	defer u.apiServer.RUnlock()
	helm := u.command("helm", append(u.helmArguments(size), "--set=hookState=running")...)
	if err := helm.Start(); err != nil {
		return err
	}
	defer func() { _, _ = helm.Process.Kill(), helm.Wait() }()
	return wait.PollUntilContextTimeout(u.t.Context(), 100*time.Millisecond, stuck, true, func(ctx context.Context) (bool, error) {
		hook, err := u.cluster.Client.BatchV1().Jobs(u.workspace.Name).Get(ctx, u.name+"-prepare", metav1.GetOptions{})
		return err == nil && hook.Spec.Template.Annotations["sandbox.berth.sh/state"] == "running", nil
	})
}

func (u *user) scale(replicas int) error {
	return u.beside("kubectl", "scale", "deployment", u.name, fmt.Sprint("--replicas=", replicas))
}

// scaleDownAndUp ends with the chart's own count, over which the next upgrade would otherwise conflict.
func (u *user) scaleDownAndUp() error {
	u.count = 0
	if err := u.scale(0); err != nil {
		return err
	}
	if err := u.verifyHealth(); err != nil {
		return err
	}
	u.count = 1
	return u.scale(1)
}

// scaleUp starts a stopped instance, which Berth stops again if it has expired.
func (u *user) scaleUp() error {
	before, _, err := u.instance()
	if err = cmp.Or(err, u.scale(1)); err != nil {
		return err
	}
	if u.expired {
		return u.await(func(current instance.Instance) (bool, error) {
			return current.Status == instance.Stopped && current.Operation.ID != before.Operation.ID, nil
		})
	}
	u.status, u.count = instance.Deployed, 1
	return u.notice()
}
