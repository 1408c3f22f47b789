package check_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/berth-sh/berth/internal/report"
)

// wantedCode matches a line of a fixture's want, or of a script's expected output.
var wantedCode = regexp.MustCompile(`(?m)(?:^|\\n)(?:error |warning |note |stdout '?)([a-z]+/[a-z-]+)`)

// TestEveryCodeOfACheckHasAFixture leaves out the stage run, which only a deployed release can show.
func TestEveryCodeOfACheckHasAFixture(t *testing.T) {
	wanted := map[string]bool{}
	// The fixtures that need a cluster stand in live_test.go.
	for _, pattern := range []string{"testdata/*.txtar", "live_test.go", "../cli/testdata/check/*.txtar"} {
		paths, err := filepath.Glob(pattern)
		must(t, err)
		for _, path := range paths {
			collect(t, path, wantedCode, wanted)
		}
	}
	for _, code := range report.Codes() {
		if code.Stage() != "run" && !wanted[string(code)] {
			t.Errorf("%s has no txtar fixture", code)
		}
	}
}
