package check_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/report"
)

const stages = `(?:values|template|api|upgrade|limits|quota|security|reference|queue|schedule|start|access|run)`

var (
	codeInSource = regexp.MustCompile(`"(` + stages + `/[a-z]+(?:-[a-z]+)*)(?:/[a-z-]+)?"`)
	// wantedCode matches a line of a fixture's want, of a script's expected output, or the outcome that a diagnosis must have.
	wantedCode = regexp.MustCompile(`(?m)(?:(?:^|\\n)(?:error |warning |note |stdout '?(?:(?:error|warning)\\\[)?)|"(?:fails|runs|unknown) |diagnostics", nil\)\.Want\(http\.StatusOK, ")(` + stages + `/[a-z-]+)`)
)

// TestEveryCodeHasAPageAndAFixture reads the source, where codes are string literals.
func TestEveryCodeHasAPageAndAFixture(t *testing.T) {
	emitted, wanted := map[string]bool{}, map[string]bool{}
	must(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			collect(t, path, codeInSource, emitted)
		}
		return err
	}))
	// The fixtures that need a cluster stand in live_test.go, and only a deployed release shows the stage run.
	for _, pattern := range []string{"testdata/*.txtar", "live_test.go", "openshift_test.go", "../cli/testdata/check/*.txtar", "../diagnose/*_test.go", "../server/lifecycle/borrow_test.go", "../e2e/testdata/operators/*.txtar"} {
		paths, err := filepath.Glob(pattern)
		must(t, err)
		for _, path := range paths {
			collect(t, path, wantedCode, wanted)
		}
	}
	for code := range emitted {
		if _, has := report.Explain(report.Code(code)); !has {
			t.Errorf("%s has no page in internal/report/codes", code)
		}
	}
	for _, code := range report.Codes() {
		if !emitted[string(code)] {
			t.Errorf("%s has a page, but nothing reports it", code)
		} else if !wanted[string(code)] {
			t.Errorf("%s has no fixture", code)
		}
	}
}

func collect(t *testing.T, path string, pattern *regexp.Regexp, into map[string]bool) {
	text, err := os.ReadFile(path)
	must(t, err)
	for _, match := range pattern.FindAllSubmatch(text, -1) {
		into[string(match[1])] = true
	}
}
