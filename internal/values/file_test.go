package values

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/berth-sh/berth/internal/report"
)

// summary gives each finding as "severity code line,line".
func summary(findings []report.Finding) string {
	var all []string
	for _, f := range findings {
		var lines []string
		for _, value := range f.Values {
			lines = append(lines, fmt.Sprint(value.Line))
		}
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Severity, f.Code, strings.Join(lines, ","))))
	}
	return strings.Join(all, "; ")
}

func asJSON(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "image:\n  tag: größe😀\nsize: 2\nnote: |\n  a\n  b\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, test := range map[string]struct{ text, findings string }{
		"clean":             {clean, ""},
		"BOM":               {"\ufeff" + clean, ""},
		"CRLF":              {windows, ""},
		"PowerShell":        {utf16(unicode.LittleEndian, windows), "warning values/encoding"},
		"several documents": {"---\nimage: {tag: old}\nsize: 2\n---\n# none\n---\nimage: {tag: größe😀}\nnote: \"a\\nb\\n\"", ""},
		"anchors":           {"<<: [&a {size: 2}, {size: 3, note: \"a\\nb\\n\"}]\nimage: {<<: {tag: größe😀}}", ""},
		"JSON":              {"{\n\t\"image\": {\"tag\": \"größe😀\"},\n\t\"size\": 2, \"note\": \"a\\nb\\n\"\n}", ""},
		"escaped JSON":      {`{"image": {"tag": "gr\u00f6\u00dfe\ud83d\ude00"}, "size": 2, "note": "a\nb\n"}`, "warning values/encoding"},
	} {
		layer, findings := Parse("mine.yaml", []byte(test.text))
		if got := asJSON(t, layer.Values); got != `{"image":{"tag":"größe😀"},"note":"a\nb\n","size":2}` || summary(findings) != test.findings {
			t.Errorf("%s: %s, %+v", name, got, findings)
		}
	}
}

func TestFaultsNameTheLine(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a: 1\nb:\n\tc: 2\n":                        "error values/indentation 3",
		"a: |\n  x\n  \tfine\nb:\n  c: 1\n\td: 2\n": "error values/indentation 6",
		"a:\n\u00a0\u00a0b: 2\n":                    "warning values/indentation 2",
		"a:\n\u00a0\u00a0- b\nc: 1\n":               "error values/indentation 2",
		"a:\n  b:\u00a02\n":                         "warning values/indentation 2",
		"a:\n  b: 1\n\u00a0\u00a0c: 2\n\n  d: 3\n":  "error values/indentation 3",
		"a:\u00a02\n":                               "error values/indentation 1",
		"a: |\n  \u00a0text\nb: 10\u00a0000\n":      "",
		"a: |\n  x\n  \tfine\nb: c: d\n":            "error values/invalid 4",
		"a: 1\n---\nb: 1\nc: d: e\n":                "error values/invalid 4",
		"a: 1\nb: caf\xe9\n":                        "error values/invalid 2",
		"# c\na:\u00a01\nb:\n  c: 1\n":              "error values/indentation 2",
		"```yaml\na: 1\n```\n":                      "error values/invalid 1",
		"? " + strings.Repeat("k", 1<<20) + "\n: [" + strings.Repeat("1,", 100) + "]": "error values/too-large",
		"- a\n":                                "error values/invalid 1",
		"a: .inf\n":                            "error values/invalid",
		"a: 1\nb: 2\na: 3\n":                   "warning values/duplicate-key 3,1",
		"a: &a {b: 1, b: 2}\nc: *a\n":          "warning values/duplicate-key 1,1",
		"a: &a {b: 1}\nc: {<<: *a, b: 2}\n":    "",
		"a: &a {b: 1}\nc:\n  b: 2\n  <<: *a\n": "warning values/duplicate-key 4,3",
		"a:\n  on: 1\n  'off': 2\n  404: 3\n":  "warning values/key-retyped 2",
		"a:\n  1.10: x\n":                      "warning values/key-retyped 2",
		"a: 1\n...\nb: 2\n":                    "warning values/encoding",
		bomb:                                   "error values/too-large",
		"a: &a [*a]":                           "error values/too-large",
		"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200):     "error values/too-large",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a]": "error values/too-large",
		strings.Repeat("#", MaxBytes+1):                                 "error values/too-large",
	} {
		if _, findings := Parse("mine.yaml", []byte(text)); summary(findings) != want {
			t.Errorf("%.60q: %+v, want %s", text, findings, want)
		}
	}
}

func TestNumbersAreStoredExactlyAndRenderedAsHelmWould(t *testing.T) {
	layer, _ := Parse("mine.yaml", []byte("a: 10000\nb: 1.10\nc: 9007199254740993\nd: 0x1F\ne: 0644\nf: [10000000]\ng: yes"))
	stack := Stack{}.With(layer)
	if got := asJSON(t, stack.Stored()); got != `{"a":10000,"b":1.10,"c":9007199254740993,"d":31,"e":420,"f":[10000000],"g":true}` {
		t.Errorf("stored %s", got)
	}
	if got := stack.ForHelm()["f"]; fmt.Sprint(got) != "[1e+07]" {
		t.Errorf("Helm gets %v", got)
	}
	want := map[string]string{"b": "1.10", "c": "9007199254740993", "d": "0x1F", "e": "0644", "g": "yes"}
	if diff := cmp.Diff(want, stack.Retyped()); diff != "" {
		t.Error(diff)
	}
}

func TestClipKeepsBothEnds(t *testing.T) {
	clipped := Clip("start" + strings.Repeat("é", 9000) + "cause")
	if utf8.RuneCountInString(clipped) > 2000 || !strings.HasPrefix(clipped, "start") || !strings.HasSuffix(clipped, "écause") {
		t.Errorf("%d characters: %s", utf8.RuneCountInString(clipped), clipped)
	}
}

// FuzzParse holds that a file which Helm reads is never refused but for a limit, and never read otherwise in silence.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: 1.10\nb: [x, {c: no}]\n", "a: &a {b: 1}\nc: {<<: *a}\n---\n? d\n: 0x1", `{"a": "\u00e9"}`, "\ufeffon:\n\t- 1"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		layer, findings := Parse("fuzz", data)
		found := summary(findings)
		if strings.Contains(found, "too-large") || strings.Contains(found, "values/encoding") || strings.Contains(found, "duplicate-key") {
			return
		}
		helm, err := loader.LoadValues(bytes.NewReader(data))
		if (err != nil) != strings.Contains(found, "error") {
			t.Fatalf("Helm says %v, and Berth %+v", err, findings)
		}
		if diff := cmp.Diff(helm, ForHelm(layer.Values)); err == nil && diff != "" {
			t.Fatal(diff)
		}
	})
}
