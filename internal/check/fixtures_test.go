package check_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/wording"
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	sandboxtest.Main(m)
}

// TestFixtures runs the files that testdata/README.md describes.
func TestFixtures(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			f := unpack(t, path)
			if f.want.get("fix") == "" {
				t.Error("want has no line that begins with fix:")
			}
			request := f.request(t)
			result, err := check.Run(t.Context(), request)
			if err != nil {
				t.Fatal(err)
			}
			shown := show(t, result)
			f.want.checkFindings(t, result.Report)
			f.want.checkFix(t, result.Report.Fix)
			f.want.checkWait(t, result)
			f.want.checkText(t, shown+asJSON(t, result.Report))
			t.Log("\n" + shown)
			// What stops at the values or the templates never reads the snapshot, and some of it is slow on purpose.
			if len(result.Release.Objects) > 0 && !strings.HasPrefix(filepath.Base(path), "template-") {
				agreesWhenSaved(t, request, result.Report)
			}
		})
	}
}

func show(t *testing.T, result *check.Result) string {
	var text strings.Builder
	if err := report.WriteText(&text, result.Report, report.TextOptions{Release: "app", Sources: result.Sources}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func asJSON(t *testing.T, value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

type want struct {
	findings []wantedFinding
	keys     map[string][]string
}

type wantedFinding struct {
	severity report.Severity
	code     report.Code
	texts    []string
}

func parseWant(t *testing.T, text string) want {
	w := want{keys: map[string][]string{}}
	for line := range strings.Lines(text) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch word {
		case "":
		case "error", "warning", "note":
			code, texts, _ := strings.Cut(rest, " ")
			w.findings = append(w.findings, wantedFinding{report.Severity(word), report.Code(code), strings.Split(texts, " | ")})
		case "verdict:", "args:", "status:", "fix:", "wait:", "says:", "hides:":
			key := strings.TrimSuffix(word, ":")
			w.keys[key] = append(w.keys[key], rest)
		default:
			t.Fatalf("want has a line that means nothing: %s", line)
		}
	}
	return w
}

func (w want) get(key string) string { return cmp.Or(w.keys[key]...) }

func (w want) checkFindings(t *testing.T, r *report.Report) {
	verdict, left := report.Runs, slices.Clone(r.Findings)
	for _, wanted := range w.findings {
		if wanted.severity == report.Error {
			verdict = report.Fails
		}
		i := slices.IndexFunc(left, func(f report.Finding) bool {
			lacks := func(text string) bool { return !strings.Contains(asJSON(t, f), text) }
			return f.Severity == wanted.severity && f.Code == wanted.code && !slices.ContainsFunc(wanted.texts, lacks)
		})
		if i < 0 {
			t.Errorf("no %s %s with %q", wanted.severity, wanted.code, wanted.texts)
			continue
		}
		left = slices.Delete(left, i, i+1)
	}
	for _, surplus := range left {
		if surplus.Code != "access/no-identity" {
			t.Errorf("surplus finding: %s", asJSON(t, surplus))
		}
	}
	for _, thing := range r.Unchecked {
		if _, known := wording.Explain(thing.Code); !known {
			t.Errorf("nobody could accept %+v: its code is not among wording.UncheckedCodes", thing)
		}
	}
	if verdict = cmp.Or(report.Verdict(w.get("verdict")), verdict); r.Verdict != verdict {
		t.Errorf("the verdict is %s, want %s", r.Verdict, verdict)
	}
}

func (w want) checkFix(t *testing.T, fix *report.Fix) {
	switch text := w.get("fix"); {
	case text == "" || text == "none" && fix == nil:
	case text == "none" || fix == nil:
		t.Errorf("the fix is %+v, want %s", fix, text)
	default:
		if wanted, err := values.FromJSON([]byte(text)); err != nil || !values.Equal(fix.Values, wanted) {
			t.Errorf("the fix is %s, want %s (%v)", asJSON(t, fix.Values), text, err)
		}
	}
}

func (w want) checkText(t *testing.T, shown string) {
	for _, text := range w.keys["says"] {
		if !strings.Contains(shown, text) {
			t.Errorf("the report does not say %q", text)
		}
	}
	for _, text := range w.keys["hides"] {
		if strings.Contains(shown, text) {
			t.Errorf("the report shows %q", text)
		}
	}
}
