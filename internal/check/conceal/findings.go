package conceal

import (
	"slices"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// Findings hides what the findings would show. A value that a secret one overrode is secret too.
func (s *Secrets) Findings(findings []report.Finding) {
	secretPaths := map[string]bool{}
	for _, finding := range findings {
		for _, value := range finding.Values {
			inSecret := finding.Object != nil && finding.Object.Kind == "Secret" && slices.ContainsFunc(finding.Fields, isData)
			secretPaths[value.Path] = secretPaths[value.Path] || inSecret || s.HoldsAt(value.Path, value.Value)
		}
	}
	for i := range findings {
		findings[i].Values = slices.Clone(findings[i].Values)
		for j := range findings[i].Values {
			if value := &findings[i].Values[j]; secretPaths[value.Path] {
				s.Hide(value.Value)
				value.Value = report.Hidden
			}
		}
	}
	for i := range findings {
		s.finding(&findings[i])
	}
}

func isData(field string) bool {
	path := tree.ParseField(field)
	return len(path) > 0 && (path[0] == "data" || path[0] == "stringData")
}

func (s *Secrets) finding(f *report.Finding) {
	// Cut only afterwards, or half of a secret would no longer be recognised.
	show := func(text string) string { return values.Clip(s.replace(text, true)) }
	f.Message, f.Help, f.CommandLine, f.Notes = show(f.Message), show(f.Help), show(f.CommandLine), slices.Clone(f.Notes)
	for i, note := range f.Notes {
		f.Notes[i] = show(note)
	}
	for i, value := range f.Values {
		f.Values[i].Value, f.Values[i].Label = s.Value(value.Value), show(value.Label)
	}
}

// Object returns an object without its passwords, and with the hidden texts taken out of every string. A Secret's data is its caller's to mask.
func (s *Secrets) Object(object map[string]any) map[string]any {
	return s.takeOut(Masked(object)).(map[string]any)
}

// takeOut changes a copy that Masked has made.
func (s *Secrets) takeOut(node any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			node[key] = s.takeOut(child)
		}
	case []any:
		for i, item := range node {
			node[i] = s.takeOut(item)
		}
	default:
		if text := s.Text(tree.Text(node)); text != tree.Text(node) {
			return text
		}
	}
	return node
}
