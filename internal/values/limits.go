package values

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/berth-sh/berth/internal/report"
)

// The limits on one layer.
const (
	// MaxBytes bounds its text, and also its contents once aliases are expanded.
	MaxBytes = 4 << 20
	// MaxDepth bounds the nesting of maps and lists.
	MaxDepth = 100
	// MaxNodes bounds the number of keys and values once aliases are expanded.
	MaxNodes = 500_000

	// maxFindings bounds the findings of one code, which a generated file could have by the thousand.
	maxFindings = 50
)

var (
	errTooLong = fmt.Errorf("it holds more than %d MiB", MaxBytes>>20)
	errTooDeep = fmt.Errorf("it nests more than %d levels deep", MaxDepth)
	errTooMany = fmt.Errorf("it holds more than %d keys and values", MaxNodes)
)

// budget stops a walk at the first limit, so an alias bomb costs no more than an honest file.
type budget struct{ nodes, bytes int }

func (b *budget) spend(depth, bytes int) error {
	b.nodes++
	b.bytes += bytes
	switch {
	case depth > MaxDepth:
		return errTooDeep
	case b.nodes > MaxNodes:
		return errTooMany
	case b.bytes > MaxBytes:
		return errTooLong
	}
	return nil
}

func measure(documents []*yaml.Node) error {
	var b budget
	for _, document := range documents {
		if err := b.node(document, 0); err != nil {
			return err
		}
	}
	return nil
}

func (b *budget) node(node *yaml.Node, depth int) error {
	node = resolved(node)
	if err := b.spend(depth, len(node.Value)); err != nil {
		return err
	}
	for _, child := range node.Content {
		if err := b.node(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func measureTree(tree map[string]any) error { return new(budget).value(tree, 0) }

func (b *budget) value(value any, depth int) error {
	err := b.spend(depth, 0)
	switch value := value.(type) {
	case map[string]any:
		b.nodes += len(value)
		for _, child := range value {
			if err == nil {
				err = b.value(child, depth+1)
			}
		}
	case []any:
		for _, child := range value {
			if err == nil {
				err = b.value(child, depth+1)
			}
		}
	}
	return err
}

func tooLarge(name string, limit error) []report.Finding {
	return []report.Finding{{
		Code: "values/too-large", Severity: report.Error,
		Message: fmt.Sprintf("%s is past a limit: %v", name, limit),
		Notes:   []string{"an alias counts as a copy of what it repeats"},
		Help:    "keep bulk data out of values: a release must fit in a Secret of 1 MiB",
	}}
}

func capped(findings []report.Finding) []report.Finding {
	var kept []report.Finding
	counts, last := map[report.Code]int{}, map[report.Code]int{}
	for _, finding := range findings {
		if counts[finding.Code]++; counts[finding.Code] <= maxFindings {
			last[finding.Code] = len(kept)
			kept = append(kept, finding)
		}
	}
	for code, count := range counts {
		if finding := &kept[last[code]]; count > maxFindings {
			finding.Notes = append(finding.Notes, fmt.Sprintf("%d more like this are not shown", count-maxFindings))
		}
	}
	return kept
}
