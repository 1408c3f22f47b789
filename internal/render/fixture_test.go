package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	os.Exit(m.Run())
}

// files is a chart, by file name. Each folder with templates or values gets a Chart.yaml if it has none.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	all := files{"Chart.yaml": chartYAML("demo")}
	for name := range f {
		if rest, inSubchart := strings.CutPrefix(name, "charts/"); inSubchart {
			sub, _, _ := strings.Cut(rest, "/")
			all["charts/"+sub+"/Chart.yaml"] = chartYAML(sub)
		}
	}
	for _, set := range []files{all, f} {
		for name, text := range set {
			path := filepath.Join(dir, name)
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			must(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return dir
}

func chartYAML(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

func (f files) open(t testing.TB, options Options) *Session {
	t.Helper()
	session := Open(Source{Path: f.write(t)}, options)
	t.Cleanup(session.Close)
	return session
}

// configMap is a template whose data is the given lines.
func configMap(name string, lines ...string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + strings.Join(lines, "\n  ") + "\n"
}

func stack(t testing.TB, text string) values.Stack {
	t.Helper()
	layer, findings := values.Parse("mine.yaml", []byte(text))
	if hasError(findings) {
		t.Fatalf("values: %+v", findings)
	}
	return values.Stack{}.With(layer)
}

func mustRender(t testing.TB, session *Session, request Request) *Result {
	t.Helper()
	request.Release, request.Namespace = "app", "team"
	result, err := session.Render(t.Context(), request)
	must(t, err)
	return result
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// summary gives each finding as "code file:line path,path".
func summary(findings []report.Finding) []string {
	var lines []string
	for _, f := range findings {
		line := string(f.Code)
		if f.Severity == report.Note {
			line = "note " + line
		}
		if f.Template != nil {
			line += " " + strings.TrimSuffix(fmt.Sprintf("%s:%d", f.Template.File, f.Template.Line), ":0")
		}
		var paths []string
		for _, value := range f.Values {
			paths = append(paths, value.Path)
		}
		lines = append(lines, strings.TrimSpace(line+" "+strings.Join(paths, ",")))
	}
	return lines
}
