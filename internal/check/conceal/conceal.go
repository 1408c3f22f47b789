// Package conceal keeps the data of Secrets, the values that it is made from, and passwords in plain text out of a report.
package conceal

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

const (
	// A text shorter than minLength is secret only as a Secret's whole datum: it turns up anywhere by chance.
	minLength = 4
	// A text shorter than wordLength is hidden only where it stands as a word.
	wordLength = 8
)

// harmless are the texts that configuration kept in a Secret shares with everything else.
var harmless = regexp.MustCompile(`^(true|false|\d{1,4}(\.\d+)?(m|[KMGT]i))$`)

// Secrets is what must not be shown. The zero value holds nothing.
type Secrets struct {
	data   []string
	public strings.Builder
	hidden map[string]bool
	layers []map[string]any
	// suspected are passwords by their names alone, and names are the texts by which objects refer to others.
	suspected, names map[string]bool
	// sorted is all that is hidden, or nil until it is needed.
	sorted []string
	done   <-chan struct{}
}

// Until ends the work with a context. From then on everything counts as secret, which takes no time.
func (s *Secrets) Until(ctx context.Context) { s.done = ctx.Done() }

func (s *Secrets) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// IsSecret reports whether an object is a Secret.
func IsSecret(object map[string]any) bool {
	return object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

// Learn takes the data of a Secret, the passwords in any other object's env and args, and the names that are no secret since objects bear them.
func (s *Secrets) Learn(object map[string]any) {
	for _, path := range []tree.Path{{"metadata", "name"}, {"metadata", "namespace"}} {
		name, _ := path.Get(object)
		s.public.WriteString(tree.Text(name) + "\n")
	}
	if !IsSecret(object) {
		s.learnPlain("", object)
		return
	}
	for _, key := range []string{"data", "stringData"} {
		for _, node := range tree.Scalars(object[key], nil) {
			s.add(tree.Text(node))
			if decoded, err := base64.StdEncoding.DecodeString(tree.Text(node)); err == nil && key == "data" {
				s.add(string(decoded))
			}
		}
	}
}

func (s *Secrets) add(datum string) {
	if datum != "" {
		s.data = append(s.data, datum)
		s.Hide(datum)
	}
}

// Holds reports whether a value, or any part of it, stands in a Secret.
func (s *Secrets) Holds(value any) bool {
	for _, node := range tree.Scalars(value, nil) {
		text := tree.Text(node)
		within := len(text) >= minLength && !harmless.MatchString(text)
		if s.ended() || s.isHidden(text) || slices.ContainsFunc(s.data, func(datum string) bool { return datum == text || within && strings.Contains(datum, text) }) {
			return true
		}
	}
	return false
}

// HideHeld hides each part of the values that stands in a Secret, such as the password in a URL, or that is named as a password.
func (s *Secrets) HideHeld(given map[string]any) {
	s.LearnValues(given)
	if len(s.data) == 0 {
		return
	}
	for _, node := range tree.Scalars(given, nil) {
		if s.Holds(node) {
			s.Hide(node)
		}
	}
}

// HideLayer hides values that came out of a Secret, however short they are.
func (s *Secrets) HideLayer(layer map[string]any) {
	s.layers = append(s.layers, layer)
	s.Hide(layer)
}

// HoldsAt is Holds for the value at a path.
func (s *Secrets) HoldsAt(path string, value any) bool {
	steps, _ := values.ParsePath(path)
	return s.Holds(value) || slices.ContainsFunc(s.layers, func(layer map[string]any) bool {
		_, set := steps.Get(layer)
		return set && len(steps) > 0
	})
}

// Hide has Text remove a value wherever it stands.
func (s *Secrets) Hide(value any) {
	for _, node := range tree.Scalars(value, nil) {
		if text, distinct := distinctive(tree.Text(node)); distinct {
			s.hidden, s.sorted = with(s.hidden, text), nil
		}
	}
}

// distinctive is false of a text that would turn up elsewhere by chance.
func distinctive(text string) (trimmed string, ok bool) {
	text = strings.TrimSpace(text)
	return text, len(text) >= minLength && !harmless.MatchString(text) && text != report.Hidden
}

// Text returns text without what is hidden.
func (s *Secrets) Text(text string) string { return s.replace(text, false) }

var commonWord = regexp.MustCompile(`^[a-z]+$`)

// replace takes a short word such as admin out of prose only where it is quoted: Berth's own sentences use it too.
func (s *Secrets) replace(text string, prose bool) string {
	for _, secret := range s.longestFirst() {
		switch {
		case s.ended():
			return report.Hidden
		case !strings.Contains(text, secret) || strings.Contains(s.public.String(), secret):
		case len(secret) >= wordLength:
			text = strings.ReplaceAll(text, secret, report.Hidden)
		case prose && commonWord.MatchString(secret):
			text = strings.ReplaceAll(text, `"`+secret+`"`, report.Hidden)
		default:
			word := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(secret, "")) + `($|\W)`)
			text = word.ReplaceAllString(text, "${1}"+report.Hidden+"${2}")
		}
	}
	return text
}

func (s *Secrets) longestFirst() []string {
	if s.sorted == nil {
		s.sorted = slices.AppendSeq(slices.AppendSeq([]string{}, maps.Keys(s.hidden)), maps.Keys(s.suspected))
		s.sorted = slices.DeleteFunc(s.sorted, func(text string) bool { return !s.isHidden(text) })
		slices.SortFunc(s.sorted, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
		s.sorted = slices.Compact(s.sorted)
	}
	return s.sorted
}
