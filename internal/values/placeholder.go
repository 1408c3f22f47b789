package values

import (
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/report"
)

// Placeholder stands for a secret in a list that a fix has to repeat.
const Placeholder = "(as in your values)"

// FillPlaceholders puts in their place what an earlier tree has at the same paths, where it has anything.
func FillPlaceholders(tree, earlier map[string]any) map[string]any {
	for path, value := range Leaves(tree) {
		if value != Placeholder {
			continue
		}
		if own, found := path.Get(earlier); found {
			tree = path.With(tree, own)
		}
	}
	return tree
}

// placeholders reports those that would be deployed.
func (s Stack) placeholders(severity report.Severity) (findings []report.Finding) {
	for path, value := range Leaves(s.merged) {
		if value != Placeholder {
			continue
		}
		finding := report.Finding{
			Code: "values/placeholder", Severity: severity, Message: fmt.Sprintf("%s is the placeholder of a fix, and not the value that it stands for", path),
			Help: "use the flags of the fix, or put your own value there",
		}
		for _, layer := range slices.Backward(s.layers) {
			if _, found := layer.get(path); found {
				finding.Values = []report.Value{layer.cite(path, "")}
				break
			}
		}
		findings = append(findings, finding)
	}
	return limitFindings(findings)
}
