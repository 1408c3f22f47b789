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

var (
	codeInSource  = regexp.MustCompile(`"((?:values|template|api|upgrade|limits|quota|security|reference|schedule|start|access|run)/[a-z]+(?:-[a-z]+)*)"`)
	codeInFixture = regexp.MustCompile(`(?m)^(?:error|warning|note) (\S+)`)
)

// TestEveryCodeHasAPageAndATest reads the source, where codes are string literals.
func TestEveryCodeHasAPageAndATest(t *testing.T) {
	emitted, tested := map[string]bool{}, map[string]bool{}
	must(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		switch {
		case strings.HasSuffix(path, ".txtar"):
			collect(t, path, codeInFixture, tested)
		case strings.HasSuffix(path, "_test.go"):
			collect(t, path, codeInSource, tested)
		case strings.HasSuffix(path, ".go"):
			collect(t, path, codeInSource, emitted)
		}
		return err
	}))
	for code := range emitted {
		if _, has := report.Explain(report.Code(code)); !has {
			t.Errorf("%s has no page in internal/report/codes", code)
		}
	}
	for _, code := range report.Codes() {
		if !emitted[string(code)] {
			t.Errorf("%s has a page, but nothing reports it", code)
		} else if !tested[string(code)] {
			t.Errorf("%s has no fixture and no other test", code)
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
