package report

import (
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
)

// SARIFOptions tells where findings lie in the user's repository.
type SARIFOptions struct {
	// ChartDir is the chart as the user named it. Templates are taken to lie below it.
	ChartDir string
	// Version is Berth's.
	Version string
	// Files gives the path of each values layer that is a file.
	Files map[string]string
}

// WriteSARIF writes the report as SARIF 2.1.0, for code scanning tools.
func WriteSARIF(w io.Writer, r *Report, options SARIFOptions) error {
	run := sarif.NewRunWithInformationURI("berth", "https://github.com/berth-sh/berth")
	run.Tool.Driver.WithVersion(options.Version)
	for _, finding := range r.Findings {
		page, _ := Explain(finding.Code)
		run.AddRule(string(finding.Code)).WithDescription(page.Summary).
			WithHelp(sarif.NewMultiformatMessageString().WithText(page.Detail).WithMarkdown(page.Detail))
		run.CreateResultForRule(string(finding.Code)).
			WithLevel(string(finding.Severity)).
			WithMessage(sarif.NewTextMessage(fullMessage(finding))).
			AddLocation(options.locate(finding))
	}
	run.WithProperties(&sarif.PropertyBag{Properties: map[string]any{"verdict": r.Verdict, "unchecked": r.Unchecked, "fix": r.Fix}})
	log := sarif.NewReport()
	log.AddRun(run)
	return log.PrettyWrite(w)
}

func fullMessage(f Finding) string {
	lines := []string{f.Message}
	for _, note := range f.Notes {
		lines = append(lines, "note: "+note)
	}
	if f.Help != "" {
		lines = append(lines, "help: "+f.Help)
	}
	if f.CommandLine != "" {
		lines = append(lines, "hint: "+f.CommandLine)
	}
	return strings.Join(lines, "\n")
}

// locate gives the narrowest place in a file. Code scanning drops a result that has none.
func (o SARIFOptions) locate(f Finding) *sarif.Location {
	for _, value := range f.Values {
		if file, ok := o.Files[value.Layer]; ok {
			return location(file, value.Line, value.Column)
		}
	}
	if f.Template != nil {
		return location(filepath.Join(o.ChartDir, f.Template.File), f.Template.Line, 0)
	}
	return location(filepath.Join(o.ChartDir, "Chart.yaml"), 0, 0)
}

func location(file string, line, column int) *sarif.Location {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	return sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewSimpleArtifactLocation(uri.String())).
		WithRegion(sarif.NewRegion().WithStartLine(max(line, 1)).WithStartColumn(max(column, 1))))
}
