package render

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/google/uuid"

	"github.com/berth-sh/berth/internal/render/lint"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// randomSource makes one pass's random strings. It starts afresh in each file, so a change to one file moves no other's.
// Its results are predictable, and so are never deployed: Helm renders again when it applies.
type randomSource struct {
	// seed chooses another series.
	seed   int
	file   string
	source *rand.ChaCha8
	calls  map[string]int
	lint.Random
}

func (r *randomSource) enter(file string) { r.file, r.source, r.calls = file, nil, nil }

func (r *randomSource) stream() *rand.ChaCha8 {
	if r.source == nil {
		r.source = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, r.seed, r.file)))
	}
	return r.source
}

func (r *randomSource) record(text string) string {
	if r.Files == nil {
		r.Files = map[string]bool{}
	}
	r.Strings, r.Files[relative(r.file)] = append(r.Strings, text), true
	return text
}

// isRecentString reports whether the value holds one of the latest random strings.
func (r *randomSource) isRecentString(value any) bool {
	text, _ := value.(string)
	return slices.ContainsFunc(r.Strings[max(0, len(r.Strings)-8):], func(random string) bool {
		return strings.Contains(text, random) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(random)))
	})
}

func (r *randomSource) text(alphabet string) func(int) string {
	return func(count int) string {
		random := rand.New(r.stream())
		text := make([]byte, max(count, 0))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return r.record(string(text))
	}
}

func (r *randomSource) bytes(count int) (string, error) {
	data := make([]byte, count)
	_, err := r.stream().Read(data)
	return r.record(base64.StdEncoding.EncodeToString(data)), err
}

func (r *randomSource) shuffle(text string) string {
	runes := []rune(text)
	rand.New(r.stream()).Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
	return r.record(string(runes))
}

// callCache remembers the results of functions that cannot be seeded, for as long as renders are compared.
type callCache struct{ results map[string][]reflect.Value }

func newCallCache() *callCache { return &callCache{results: map[string][]reflect.Value{}} }

var unseedableFunctions = []string{
	"now", "bcrypt", "htpasswd", "encryptAES", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// functions replaces each template function whose result differs from run to run.
func (c *callCache) functions(standard template.FuncMap, r *randomSource) template.FuncMap {
	functions := template.FuncMap{
		"randAlphaNum": r.text(letters + digits),
		"randAlpha":    r.text(letters),
		"randNumeric":  r.text(digits),
		// Quotes and backslashes break some YAML now and then, which is no ground for saying that it will.
		"randAscii": r.text(letters + digits),
		"randBytes": r.bytes,
		"randInt":   func(low, high int) int { return low + rand.New(r.stream()).IntN(high-low) },
		"shuffle":   r.shuffle,
		"uuidv4":    func() string { return r.record(uuid.Must(uuid.NewRandomFromReader(r.stream())).String()) },
		"keys":      sortedKeys,
		"values":    sortedValues,
	}
	maps.Copy(standard, quickKeys(standard))
	for _, name := range unseedableFunctions {
		functions[name] = c.remembered(name, reflect.ValueOf(standard[name]), r)
	}
	return functions
}

// quickKeys makes elliptic keys where Sprig would spend up to seconds on RSA. No check depends on a key's kind.
func quickKeys(standard template.FuncMap) template.FuncMap {
	generate := standard["genPrivateKey"].(func(string) string)
	quick := template.FuncMap{"genPrivateKey": func(kind string) string {
		if kind == "" || kind == "rsa" || kind == "dsa" {
			kind = "ecdsa"
		}
		return generate(kind)
	}}
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		withKey := reflect.ValueOf(standard[name+"WithKey"])
		quick[name] = reflect.MakeFunc(reflect.TypeOf(standard[name]), func(arguments []reflect.Value) []reflect.Value {
			return withKey.Call(append(slices.Clip(arguments), reflect.ValueOf(generate("ecdsa"))))
		}).Interface()
	}
	return quick
}

func (c *callCache) remembered(name string, function reflect.Value, r *randomSource) any {
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		if r.calls == nil {
			r.calls = map[string]int{}
		}
		r.calls[name]++
		if name != "now" {
			r.Keys++
		}
		key := fmt.Sprint(name, r.file, r.calls[name])
		for _, argument := range arguments {
			key += fmt.Sprintf("|%v", argument.Interface())
		}
		if _, known := c.results[key]; !known {
			c.results[key] = function.Call(arguments)
		}
		return c.results[key]
	}).Interface()
}

func sortedKeys(tables ...map[string]any) []string {
	keys := []string{}
	for _, table := range tables {
		keys = append(keys, slices.Sorted(maps.Keys(table))...)
	}
	return keys
}

func sortedValues(table map[string]any) []any {
	list := []any{}
	for _, key := range sortedKeys(table) {
		list = append(list, table[key])
	}
	return list
}
