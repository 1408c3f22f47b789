package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/berth-sh/berth/internal/render/reads"
	"github.com/berth-sh/berth/internal/values"
)

// known is the paths that a chart declares or names, and could read.
type known struct {
	paths    map[string]values.Path
	defaults map[string]any
}

// guess is what an unread key was probably meant to be. There are moves only if there is no doubt.
type guess struct {
	meant  []values.Path
	moves  []move
	advice string
}

type move struct{ from, to values.Path }

func knownPaths(analysis *reads.Analysis, defaults, effective map[string]any) known {
	k := known{paths: map[string]values.Path{}, defaults: defaults}
	all := analysis.Named(effective)
	for path := range values.Settings(defaults) {
		for length := range path {
			all = append(all, path[:length+1])
		}
	}
	for _, path := range all {
		if analysis.Reads(path) {
			k.paths[path.String()] = path
		}
	}
	return k
}

func (k known) guess(path values.Path, value any) guess {
	parent, name := path[:len(path)-1], fmt.Sprint(path[len(path)-1])
	var steps values.Path
	for step := range strings.SplitSeq(name, ".") {
		steps = append(steps, step)
	}
	if nested := parent.Child(steps...); k.paths[nested.String()] != nil {
		return guess{
			moves:  []move{{from: path, to: nested}},
			advice: fmt.Sprintf("a dot does not nest keys in a file: write %s as maps within maps", nested),
		}
	}
	if moves := k.unwrapped(path, value); moves != nil && len(k.closest(path, value, respelt)) == 0 {
		return guess{moves: moves, advice: fmt.Sprintf("remove the level %s: the chart reads %s, not %s", name, moves[0].to, moves[0].from)}
	}
	for _, measure := range []distanceFunc{respelt, displaced, sameStem} {
		if meant := k.closest(path, value, measure); len(meant) == 1 {
			return guess{meant: meant, moves: []move{{from: path, to: meant[0]}}}
		} else if len(meant) > 1 {
			return guess{meant: meant}
		}
	}
	// These may be another feature's, so they are worth a word but not a move.
	for _, measure := range []distanceFunc{k.holdsSame(value), sameName} {
		if meant := k.closest(path, value, measure); len(meant) > 0 && len(meant) <= 2 && name != "enabled" {
			return guess{meant: meant}
		}
	}
	return guess{}
}

// holdsSame finds a block under another name by its keys, as for a subchart that has an alias.
func (k known) holdsSame(value any) distanceFunc {
	table, _ := value.(map[string]any)
	telling := len(table) > 1 || len(table) == 1 && table["enabled"] == nil
	return func(written, other values.Path) (int, bool) {
		alike := telling && siblings(written, other)
		for name := range table {
			alike = alike && k.paths[other.Child(name).String()] != nil
		}
		return 0, alike
	}
}

func sameName(written, other values.Path) (int, bool) {
	return max(len(written)-len(other), len(other)-len(written)), plainName(written) == plainName(other)
}

// unwrapped is for a level too many, such as the chart's own name above its values.
func (k known) unwrapped(path values.Path, value any) []move {
	table, _ := value.(map[string]any)
	var moves []move
	for _, name := range slices.Sorted(maps.Keys(table)) {
		to := path[:len(path)-1].Child(name)
		if k.paths[to.String()] == nil {
			return nil
		}
		moves = append(moves, move{from: path.Child(name), to: to})
	}
	// Alone, "enabled" is as likely to belong to a feature that the chart lacks.
	if len(moves) == 1 && moves[0].to[len(path)-1] == "enabled" {
		return nil
	}
	return moves
}

// distanceFunc is the distance from a written path to a known one, if they are alike at all.
type distanceFunc func(written, other values.Path) (distance int, alike bool)

func (k known) closest(path values.Path, value any, measure distanceFunc) []values.Path {
	var best []values.Path
	least := 0
	for _, other := range k.paths {
		distance, alike := measure(path, other)
		if chartDefault, _ := other.Get(k.defaults); !alike || chartDefault != nil && value != nil && isMap(chartDefault) != isMap(value) {
			continue
		}
		if best == nil || distance < least {
			best, least = nil, distance
		}
		if distance == least {
			best = append(best, other)
		}
	}
	slices.SortFunc(best, func(a, b values.Path) int { return cmp.Compare(a.String(), b.String()) })
	return best
}

var separators = strings.NewReplacer("-", "", "_", "", "\u00a0", "")

// plainName is the last key, without what differs between naming styles.
func plainName(path values.Path) string {
	return strings.ToLower(separators.Replace(fmt.Sprint(path[len(path)-1])))
}

func siblings(a, b values.Path) bool { return len(a) == len(b) && b.HasPrefix(a[:len(a)-1]) }

func respelt(written, other values.Path) (int, bool) {
	if !siblings(written, other) {
		return 0, false
	}
	a, b := []rune(plainName(written)), []rune(plainName(other))
	distance := levenshtein.ComputeDistance(string(a), string(b))
	allowed := min(len(a)/4, 2)
	slices.Sort(a)
	slices.Sort(b)
	return distance, distance <= allowed || distance == 2 && slices.Equal(a, b) // Two letters swapped.
}

// displaced finds the same key at another depth. The fewer levels to add or take away, the better.
func displaced(written, other values.Path) (int, bool) {
	if written[len(written)-1] != other[len(other)-1] {
		return 0, false
	}
	shared := 0
	for _, step := range written {
		if slices.Contains(other, step) {
			shared++
		}
	}
	// One feature's key is not meant for another's: one path must hold all the levels of the other.
	return len(written) + len(other) - 2*shared, shared == min(len(written), len(other))
}

// sameStem finds replicaCount for replicas.
func sameStem(written, other values.Path) (int, bool) {
	if !siblings(written, other) {
		return 0, false
	}
	a, b := plainName(written), plainName(other)
	stem := 0
	for stem < min(len(a), len(b)) && a[stem] == b[stem] {
		stem++
	}
	return len(a) + len(b) - 2*stem, stem >= 5 && stem >= min(len(a), len(b))-1
}
