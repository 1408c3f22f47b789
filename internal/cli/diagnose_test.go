package cli

import (
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/diagnose"
)

func TestADiagnosisOfAnInstallThatWaitsSaysOnlyThat(t *testing.T) {
	d := diagnose.Unrecorded("pending-install")
	d.Summary = "its install waits"
	var out strings.Builder
	if err := writeDiagnostics(&out, "train", d); err != nil || out.String() != "train is not running: its install waits.\n" {
		t.Errorf("wrote %q (%v)", out.String(), err)
	}
}
