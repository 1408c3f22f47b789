package fix

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/wording"
)

// moveKeys puts values that the chart never reads where they were meant: together those that
// bear on the error, or else each by itself.
func (p proposer) moveKeys() []remedy {
	if len(p.Misplaced) == 0 {
		return nil
	}
	sources := p.sources()
	var bearing []Misplaced
	var singles []remedy
	for _, key := range p.Misplaced {
		if slices.ContainsFunc(sources, func(link trace.Link) bool { return link.Value.HasPrefix(key.To) }) {
			bearing = append(bearing, key)
		}
		singles = append(singles, move(p.Given, key))
	}
	return append([]remedy{move(p.Given, bearing...)}, singles[:min(len(singles), 4)]...)
}

func move(given map[string]any, keys ...Misplaced) remedy {
	e := &edit{}
	var moves []string
	for _, key := range keys {
		moved, _ := key.From.Get(given)
		if _, isMap := moved.(map[string]any); !isMap {
			e.add(key.To, moved)
		}
		for path, node := range tree.Walk(moved, nil) {
			if _, isMap := node.(map[string]any); !isMap && len(path) > 0 && len(path.UpToList()) == len(path) {
				e.add(key.To.Child(path...), node)
			}
		}
		moves = append(moves, fmt.Sprintf("%s to %s", key.From, key.To))
	}
	return remedy{changes: e.changes, action: "move " + wording.Enumerate(moves), supersedes: true}
}

// correctType turns a number or a boolean into the string that its field must be, and back.
func (p proposer) correctType() []remedy {
	if !p.failure.InStage("api") {
		return nil
	}
	e := p.edit()
	for _, field := range p.fields() {
		node := p.get(field)
		_, isText := node.(string)
		if other, ok := retyped(node); ok && (isText && p.failure.Code() == "api/wrong-type" || !isText && takesText(field.Path)) {
			e.set(field, other)
		}
	}
	return []remedy{{changes: e.changes}}
}

// retyped is the text of a number or a boolean, and the number or the boolean that a text spells.
func retyped(node any) (other any, ok bool) {
	text, isText := node.(string)
	if !isText {
		return tree.Text(node), tree.IsScalar(node)
	}
	err := json.Unmarshal([]byte(text), &other)
	_, stillText := other.(string)
	return other, err == nil && tree.IsScalar(other) && !stillText
}

func takesText(path tree.Path) bool {
	return path.Key() == "value" || path.Key() == "" ||
		slices.Contains([]string{"labels", "annotations", "nodeSelector", "data", "stringData"}, path.Parent().Key())
}

// useSupportedValue writes a word as the API server's list of supported values has it: Always for always.
func (p proposer) useSupportedValue() []remedy {
	invalid, _ := p.failure.Rule.(cause.Invalid)
	e := p.edit()
	for _, supported := range invalid.Supported {
		for _, field := range p.fields() {
			if strings.EqualFold(tree.Text(p.get(field)), supported) {
				e.set(field, supported)
			}
		}
	}
	return []remedy{{changes: e.changes}}
}
