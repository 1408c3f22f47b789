package values

import (
	"errors"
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

	// maxPathBytes bounds all its paths together, since one long key is repeated in every path below it.
	maxPathBytes = 16 * MaxBytes
	// maxFindings bounds the findings of one code, which a generated file could have by the thousand.
	maxFindings = 50
)

var (
	errTooLong  = fmt.Errorf("it holds more than %d MiB", MaxBytes>>20)
	errTooDeep  = fmt.Errorf("it nests more than %d levels deep", MaxDepth)
	errLongKeys = errors.New("its keys are too long for the number of values below them")
	errTooMany  = fmt.Errorf("it holds more than %d keys and values", MaxNodes)
)

// budget stops a walk at the first limit, so an alias bomb costs no more than an honest file.
type budget struct{ nodes, bytes, paths int }

// position is how deep a value lies, and how long its path is.
type position struct{ depth, length int }

func (p position) below(key string) position { return position{p.depth + 1, p.length + len(key) + 1} }

func (b *budget) spend(at position, bytes int) error {
	b.nodes++
	b.paths += at.length
	b.bytes += bytes
	switch {
	case at.depth > MaxDepth:
		return errTooDeep
	case b.nodes > MaxNodes:
		return errTooMany
	case b.bytes > MaxBytes:
		return errTooLong
	case b.paths > maxPathBytes:
		return errLongKeys
	}
	return nil
}

func measure(documents []*yaml.Node) error {
	var b budget
	for _, document := range documents {
		if err := b.node(document, position{}); err != nil {
			return err
		}
	}
	return nil
}

func (b *budget) node(node *yaml.Node, at position) error {
	node = resolved(node)
	if err := b.spend(at, len(node.Value)); err != nil {
		return err
	}
	for i, child := range node.Content {
		var key string
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key = resolved(node.Content[i-1]).Value
		}
		if err := b.node(child, at.below(key)); err != nil {
			return err
		}
	}
	return nil
}

func measureTree(tree map[string]any) error { return new(budget).value(tree, position{}) }

func (b *budget) value(value any, at position) error {
	err := b.spend(at, 0)
	switch value := value.(type) {
	case map[string]any:
		b.nodes += len(value)
		for key, child := range value {
			if err == nil {
				err = b.value(child, at.below(key))
			}
		}
	case []any:
		for _, child := range value {
			if err == nil {
				err = b.value(child, at.below(""))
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

func limitFindings(findings []report.Finding) []report.Finding {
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
