package check

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/values"
)

// flagRanks is the order in which Helm applies the flags, whatever their place on the command line.
var flagRanks = []string{"--set-json", "--set", "--set-string", "--set-file", "--set-literal"}

// overridingFlag is the last of the user's flags, in Helm's order, that sets the path. Its rank is -1 if none does.
func (c *checker) overridingFlag(path values.Path) (flag string, rank int) {
	rank = -1
	for _, layer := range c.Values.Layers() {
		if value, _ := path.Get(layer.Values); value != nil && slices.Index(flagRanks, layer.Name) > rank {
			flag, rank = layer.Name, slices.Index(flagRanks, layer.Name)
		}
	}
	return flag, rank
}

// asFlagsSetIt is the layer that a fix's flags amount to: where the user's flag gives strings, only such a flag can win.
func (c *checker) asFlagsSetIt(layer map[string]any) map[string]any {
	for path, value := range values.Leaves(layer) {
		if _, rank := c.overridingFlag(path); rank > slices.Index(flagRanks, "--set") {
			layer = path.With(layer, tree.Text(value))
		}
	}
	return layer
}

// flagsFor writes a layer as flags that win when they are added to the user's own. A whole list is written as it may be shown.
func (c *checker) flagsFor(layer, shown, effective map[string]any) []string {
	var flags []string
	for path, value := range values.Settings(layer) {
		if !c.editsEntries(path, value) {
			value, _ = path.Get(shown)
			flags = append(flags, c.flagFor(path, value))
			continue
		}
		for entry, value := range tree.Scalars(value, path) {
			if old, _ := entry.Get(effective); !values.Equal(old, value) {
				flags = append(flags, c.flagFor(entry, value))
			}
		}
	}
	return flags
}

// editsEntries reports whether flags can change a list in place, which Helm does only to one from the user's own files and flags.
// Where a flag of the user's edits it, a whole list would not even win.
func (c *checker) editsEntries(path values.Path, value any) bool {
	list, isList := value.([]any)
	if _, rank := c.overridingFlag(path); rank > 0 && value != nil && !tree.IsScalar(value) {
		return true
	}
	given, _ := path.Get(c.Values.Stored())
	for entry := range tree.Walk(given, path) {
		if _, kept := entry.Get(path.With(nil, value)); !kept {
			return false
		}
	}
	return isList && len(list) > 0 && given != nil
}

func (c *checker) flagFor(path values.Path, value any) string {
	name, assignment, _ := strings.Cut(values.AsFlag(path, value), " ")
	if overridingFlag, rank := c.overridingFlag(path); rank > slices.Index(flagRanks, name) {
		name = strings.Replace(overridingFlag, "--set-file", "--set-literal", 1)
	}
	if name == "--set-literal" {
		return values.AsLiteralFlag(path, tree.Text(value))
	}
	return name + " " + assignment
}
