package textfile

import (
	"strings"
	"testing"
)

func TestVet(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"plain":               {"a: {b: 1}", ""},
		"anchors":             {"a: &x {b: 1}\nc: *x", ""},
		"odd spaces in text":  {"a: |\n  \u00a0b\n  \tc && d\ne: f\u00a0g", ""},
		"JSON with tabs":      {"{\n\t\"a\": 1\n}", ""},
		"tabs":                {"a: 1\n---\nb:\n\tc: 1", "line 4 of the file has tabs"},
		"non-breaking spaces": {"a:\n\u00a0\u00a0b: 1", "line 2 of the file has non-breaking spaces"},
		"a tab after text":    {"a: b\n\tc: 1", "line 2 of the file has tabs"},
		"a wide bomb":         {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 900) + "]", "aliases expand"},
		"an alias of itself":  {"a: &a [*a]", "aliases expand"},
	} {
		if _, err := DecodeYAML("the file", []byte(test.text)); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func FuzzVet(f *testing.F) {
	f.Add([]byte("a: &x {b: 1}\n\u00a0c: *x\n\td: [&"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := DecodeYAML("the file", text); err != nil && len([]rune(err.Error())) > 2000 {
			t.Errorf("the error is not cut: %.100s", err)
		}
	})
}
