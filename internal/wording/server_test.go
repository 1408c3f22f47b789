package wording

import (
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

func TestOnlyATerminalIsToldHowToCheckWhatAControllerDeploys(t *testing.T) {
	for _, reason := range []cause.Reason{cause.RenderedByFlux, cause.BuiltByFlux, cause.RenderedByArgoCD} {
		for by, want := range map[Deployer]bool{Helm: true, Server: false} {
			why := Release{By: by}.Unchecked(cause.Gap{Part: cause.DeployedChart, Reason: reason}).Why
			if why == "" || strings.Contains(why, "berth check") != want {
				t.Errorf("%s, for %v: %q", reason, by, why)
			}
		}
	}
}

func TestAChartsOwnRefusalIsNotReworded(t *testing.T) {
	const text = "hosts must be a []string"
	r := report.Report{Findings: []report.Finding{{Code: "template/required", Message: text}, {Code: "template/error", Message: text}}}
	if Reword(&r); r.Findings[0].Message != text || r.Findings[1].Message == text {
		t.Errorf("got %+v", r.Findings)
	}
}
