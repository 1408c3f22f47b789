package wording_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

func TestEachDeployerGetsItsOwnAdvice(t *testing.T) {
	type advice = map[wording.Deployer]string
	noted := func(rule cause.Rule, topic cause.Topic, detail string) cause.Cause {
		return cause.Cause{Rule: rule, Notes: []cause.Note{{Topic: topic, Detail: detail}}}
	}
	for _, c := range []struct {
		cause cause.Cause
		want  advice
	}{
		{cause.Cause{Rule: cause.FieldConflict{}}, advice{wording.Helm: "--force-conflicts", wording.Kubectl: "--force-conflicts", wording.Server: "new value in the cluster"}},
		{cause.Cause{Rule: cause.NotOwned}, advice{wording.Helm: "--take-ownership", wording.Flux: "disableTakeOwnership", wording.Server: "berth workspace kubeconfig"}},
		{noted(cause.NotOwned, cause.OwnedByRelease, "other"), advice{wording.Server: "out of release other"}},
		{
			cause.Cause{Rule: cause.ReleaseState{Pending: true, Deployed: 4}},
			advice{wording.Helm: "helm rollback app 4", wording.Flux: "Flux marks", wording.Server: "an owner can take the revision over `berth take-over app`"},
		},
		{cause.Cause{Rule: cause.ReleaseState{}}, advice{wording.Helm: "helm uninstall app", wording.Server: "`berth uninstall app`"}},
		{
			cause.Cause{Rule: cause.ReleaseNamespaceMissing},
			advice{wording.Helm: "--create-namespace", wording.Flux: "createNamespace", wording.ArgoCD: "CreateNamespace=true", wording.Server: "ask an admin"},
		},
		{noted(cause.QuotaExceeded, cause.HistoryCouldShrink, "3"), advice{wording.Helm: "--history-max 3", wording.Flux: "maxHistory to 3", wording.Server: "ask for less"}},
		{noted(cause.UnknownKind, cause.DefinedInCRDs, ""), advice{wording.Helm: "--skip-crds", wording.ArgoCD: "skipCrds", wording.Server: "never does"}},
		{cause.Cause{Rule: cause.QueueWaits}, advice{wording.Helm: "--timeout", wording.Flux: "spec.timeout", wording.Server: "starts by itself"}},
		{cause.FromFinding(report.Finding{Code: "template/missing-dependency"}, cause.Ref{}), advice{wording.Helm: "helm dependency build", wording.Server: "packaged again"}},
	} {
		for deployer, want := range c.want {
			f := wording.Release{Name: "app", By: deployer}.Finding(c.cause, "")
			onlyHelms := deployer != wording.Helm && deployer != wording.Kubectl && strings.Contains(fmt.Sprint(f), "--")
			if !strings.Contains(f.Help+" "+f.CommandLine, want) || onlyHelms {
				t.Errorf("%s for deployer %d: got %q, want %q", f.Code, deployer, f.Help, want)
			}
		}
	}
}
