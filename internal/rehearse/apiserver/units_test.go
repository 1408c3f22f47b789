package apiserver_test

import (
	"testing"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
)

func TestMeant(t *testing.T) {
	for name, cases := range map[string]map[string]string{
		"cpu":               {"200Mi": "200m", "500M": "500m", "2Gi": "2", "500": "500m", "200m": "", "64": "", "0.5": "", "many": ""},
		"memory":            {"512m": "512Mi", "512": "512Mi", "4": "4Gi", "512M": "", "1.2Gi": "", "1288490188800m": "", "134217728": "", "0": ""},
		"nvidia.com/gpumem": {"16Gi": "16384", "8000Mi": "8000", "16G": "16000", "10000": "", "10k": ""},
		"nvidia.com/gpu":    {"1": ""},
	} {
		for text, want := range cases {
			if got, suspect := apiserver.Meant(name, text); got != want || suspect != (want != "") {
				t.Errorf("%s of %s: got %q, want %q", name, text, got, want)
			}
		}
	}
}

func TestUnitExplainsTheErrorItCauses(t *testing.T) {
	server := serve(holding(t, team, "{kind: ResourceQuota, spec: {hard: {requests.nvidia.com/gpumem: 20000}}}"), "team")
	pod := manifest(t, "{kind: Pod, spec: {containers: [{name: main, image: app, resources: {limits: {nvidia.com/gpumem: 16Gi}}}]}}")
	findings := server.Apply(pod, helm).Causes
	apiserver.NoteUnits(findings)
	expect(t, findings[1:], []string{"quota/exceeded"}, "did you mean 16384?", "0 of 20000 used")
}
