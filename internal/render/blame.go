package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/render/lint"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// maxSuspects bounds the renders that look for the value behind invalid YAML.
const maxSuspects = 8

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// blameYAML names the value that breaks a file's YAML: the one in whose place a plain word makes the file parse.
func (t *task) blameYAML(finding *report.Finding, files map[string]string) {
	name := t.chart.Name() + "/" + finding.Template.File
	file, trials := finding.Template.File, t.startTrials()
	suspects := t.yamlSuspects(file, files[name])
	for _, path := range suspects[:min(len(suspects), maxSuspects)] {
		trial := trials.render(lint.Trial{Values: values.Effective{Values: t.effective}.Patch(t.Values, path, "word")})
		if trial == nil || strings.TrimSpace(trial.Files[file]) == "" {
			continue
		}
		if _, failure := t.documents(map[string]string{name: trial.Files[file]}); failure != nil {
			continue
		}
		finding.Values = []report.Value{{Path: path.String(), Label: "with a plain word here, the file parses"}}
		finding.Help = fmt.Sprintf("have the chart pass %s through quote", path)
		if value, _ := path.Get(t.effective); value == nil || value == "" {
			finding.Help = fmt.Sprintf("set %s", path)
		}
		return
	}
}

// yamlSuspects are the strings in the output that YAML may take for syntax, then the empty values that the file reads.
func (t *task) yamlSuspects(file, output string) []values.Path {
	var paths []values.Path
	for path, value := range values.Leaves(t.effective) {
		text, _ := value.(string)
		if line, _, _ := strings.Cut(text, "\n"); line != "" && !plainWord.MatchString(text) && strings.Contains(output, line) {
			paths = append(paths, path)
		}
	}
	// The user's own are the likelier.
	slices.SortStableFunc(paths, func(a, b values.Path) int { return t.rank(a) - t.rank(b) })
	for _, path := range t.readers().In(file, t.effective) {
		if value, _ := path.Get(t.effective); value == nil || value == "" {
			paths = append(paths, path)
		}
	}
	return paths
}

func (t *task) rank(path values.Path) int {
	if _, given := path.Get(t.Values); given {
		return 0
	}
	return 1
}

// otherRequiredValues finds the other values that the chart requires, which Helm would name one run at a time.
func (t *task) otherRequiredValues(first *pass) []report.Finding {
	var findings []report.Finding
	waived := map[string]bool{}
	for p := first; p.missing != nil && len(findings) < maxShown; {
		waived[*p.missing] = true
		var err error
		if p, err = t.prepare(t.Values); err != nil {
			break
		}
		p.waived = waived
		if err := p.execute(false); err != nil && p.missing != nil {
			findings = append(findings, *p.explain(err))
		}
	}
	return findings
}
