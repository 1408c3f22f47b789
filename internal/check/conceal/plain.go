package conceal

import (
	"reflect"
	"regexp"
	"slices"
)

// nameKeys are the fields in which an object names another, or a key of one.
var nameKeys = []string{"name", "key", "secretName"}

// learnPlain takes the passwords that an object hands to a process in plain text, and the names that it uses.
func (s *Secrets) learnPlain(key string, node any) {
	if handsToProcess(key) {
		passwords{s.suspect}.mask(key, node)
	}
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			s.learnPlain(key, child)
		}
	case []any:
		for _, item := range node {
			s.learnPlain("", item)
		}
	case string:
		if slices.Contains(nameKeys, key) {
			s.names, s.sorted = with(s.names, node), nil
		}
	}
}

// LearnValues takes the values whose names call them passwords, since a template may copy them anywhere.
func (s *Secrets) LearnValues(given map[string]any) {
	passwords{s.suspect}.mask("", given)
}

// namesOnly are the words that stand under a key such as secretKey to name a key. Berth's own sentences use them too.
var namesOnly = regexp.MustCompile(`(?i)^(password|token|secret|credentials)$`)

// suspect hides a text everywhere, unless it turns out to be a name: --tls-secret=web-tls gives no password.
func (s *Secrets) suspect(password string) {
	if text, distinct := distinctive(password); distinct && !namesOnly.MatchString(text) {
		s.suspected, s.sorted = with(s.suspected, text), nil
	}
}

func (s *Secrets) isHidden(text string) bool {
	return s.hidden[text] || s.suspected[text] && !s.names[text]
}

// Value returns a value, of any shape, without the passwords and the hidden texts in it.
func (s *Secrets) Value(value any) any {
	return s.Object(map[string]any{"": value})[""]
}

// Shows reports whether a value has a password or a hidden text anywhere in it.
func (s *Secrets) Shows(value any) bool {
	return !reflect.DeepEqual(s.Value(value), value)
}

func with(set map[string]bool, text string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[text] = true
	return set
}
