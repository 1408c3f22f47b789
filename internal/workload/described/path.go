package described

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// path leads into an object, as Kubernetes writes it: spec.roles[0].limits[nvidia.com/gpu].
// A step * stands for each entry of a map or a list, and the path . for the place that it starts from.
type path string

const (
	wildcard      = "*"
	maxPathLength = 250
)

var (
	wellFormed = regexp.MustCompile(`^(\.|(\*|[\w-]+)(\.(\*|[\w-]+)|\[(\*|[\w./-]+)\])*)$`)
	pathStep   = regexp.MustCompile(`\[[^\]]+\]|[^.\[]+`)
)

func (p path) steps() []string {
	steps := pathStep.FindAllString(string(p), -1)
	for i, step := range steps {
		steps[i] = strings.Trim(step, "[]")
	}
	return steps
}

func (p path) validate() error {
	switch {
	case len(p) > maxPathLength:
		return fmt.Errorf("the path is longer than %d characters, which is the limit", maxPathLength)
	case p != "" && !wellFormed.MatchString(string(p)):
		return fmt.Errorf("%q is not a path such as spec.workers.*.template or metadata.annotations[example.com/stop]", p)
	}
	return nil
}

// validateSingle is for a path that must lead to one place.
func (p path) validateSingle() error {
	if err := p.validate(); err != nil || !strings.Contains(string(p), wildcard) {
		return err
	}
	return fmt.Errorf("%q must lead to one place, so it cannot hold *", p)
}

// place is a field of an object. Its value is nil if the object does not state it.
type place struct {
	path  string
	value any
}

// find gives the places that a path leads to. Without a wildcard that is exactly one, stated or not. An empty path leads nowhere.
func (from place) find(p path) []place {
	if p == "" {
		return nil
	}
	found := []place{from}
	for _, step := range p.steps() {
		var next []place
		for _, parent := range found {
			if step == wildcard {
				next = append(next, parent.entries()...)
			} else {
				next = append(next, parent.child(step))
			}
		}
		found = next
	}
	return found
}

// one is find for a path without a wildcard.
func (from place) one(p path) place {
	if found := from.find(p); len(found) > 0 {
		return found[0]
	}
	return place{}
}

func (from place) child(key string) place {
	if list, isList := from.value.([]any); isList {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
			return place{fmt.Sprintf("%s[%d]", from.path, i), list[i]}
		}
	}
	if strings.Contains(key, ".") {
		return place{from.path + "[" + key + "]", from.fields()[key]}
	}
	return place{strings.TrimPrefix(from.path+"."+key, "."), from.fields()[key]}
}

func (from place) entries() (entries []place) {
	list, _ := from.value.([]any)
	for i := range list {
		entries = append(entries, from.child(strconv.Itoa(i)))
	}
	for _, key := range slices.Sorted(maps.Keys(from.fields())) {
		entries = append(entries, from.child(key))
	}
	return entries
}

func (from place) parent() string {
	steps := pathStep.FindAllString(from.path, -1)
	return strings.TrimSuffix(strings.TrimSuffix(from.path, steps[len(steps)-1]), ".")
}

// fields is nil unless the place holds a map.
func (from place) fields() map[string]any {
	fields, _ := from.value.(map[string]any)
	return fields
}

// number also reads one that is written as text.
func (from place) number() (float64, bool) {
	n, err := strconv.ParseFloat(fmt.Sprint(from.value), 64)
	return n, err == nil
}
