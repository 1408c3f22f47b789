package lifecycle

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server/servertest"
	"github.com/berth-sh/berth/internal/workspace"
)

func TestAfterAFailedUpgradeTheDiffComparesWithWhatIsApplied(t *testing.T) {
	w := onSQLite(t)
	wantDiff := func(revision int, greeting string) {
		t.Helper()
		var upgrade, rollback report.Report
		w.Do("POST /checks", object{"name": "web", "values": object{"greeting": "first"}}).Want(http.StatusOK, "-          value: "+greeting).Without("hunter2").Into(&upgrade)
		w.Do("POST /instances/web/rollback/preview", object{"revision": 1}).Want(http.StatusOK, `"path":"greeting"`).Without("hunter2").Into(&rollback)
		for _, diff := range []*report.Diff{upgrade.Diff, rollback.Diff} {
			same(t, report.Baseline{Revision: revision, Version: diff.Version}, diff.Baseline)
		}
	}
	w.deployed("web", object{"greeting": "first"})
	w.upgraded("web", object{"greeting": "second"}, instance.Deployed)
	w.upgraded("web", object{"greeting": "third", "connection": "hunter2-a", "hookState": "failed"}, instance.Failed)
	wantDiff(2, "second")
	w.Do("PUT /instances/web", object{"timeout": "3s", "values": object{"greeting": "fourth", "connection": "hunter2-b", "state": "never-ready"}}).Want(http.StatusAccepted)
	w.Await("web", instance.Failed)
	wantDiff(4, "fourth")

	w.helm("uninstall", "web", "--keep-history", "--wait")
	w.Do("POST /checks", object{"name": "web", "values": object{"greeting": "first"}}).Want(http.StatusOK, `"nothingApplied":true`, `"added"`).Without(`"changed"`)
}

func TestADeployerCanFollowTheAdvice(t *testing.T) {
	w := onSQLite(t)
	deployer := w.As(w.Member(w.Name, "dee", "deployer"))
	var issued workspace.Kubeconfig
	deployer.Do("POST /bindings/sandbox/kubeconfig", nil).Want(http.StatusOK).Into(&issued)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(kubeconfig, []byte(issued.Kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	kubectl := func(args ...string) {
		t.Helper()
		if output, err := exec.Command("kubectl", append(args, "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir())...).CombinedOutput(); err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, output)
		}
	}
	refused := func(response servertest.Response, texts ...string) {
		t.Helper()
		response.Want(http.StatusUnprocessableEntity, append(texts, "berth workspace kubeconfig")...).Without("--force-conflicts", "--take-ownership")
	}
	upgrade := func(replicas int) servertest.Response {
		return deployer.Do("PUT /instances/web", object{"values": object{"replicas": replicas}})
	}

	kubectl("create", "secret", "generic", "web")
	refused(deployer.Install("web", nil), "upgrade/not-owned", "delete the existing one")
	kubectl("delete", "secret", "web")
	w.deployed("web", nil)

	kubectl("scale", "deployment/web", "--replicas=3")
	refused(upgrade(2), "upgrade/field-conflict", "set the value that it has now", "its new value in the cluster")
	upgrade(3).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
	kubectl("scale", "deployment/web", "--replicas=2")
	upgrade(2).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)

	w.server.Admin.Do("GET /codes?code=upgrade/field-conflict", nil).Want(http.StatusOK, "On a Berth server").Without("--force-conflicts")
}
