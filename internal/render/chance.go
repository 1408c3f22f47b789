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
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// dice make one pass's random strings. They start afresh in each file, so a change to one file moves no other's.
// Their results are predictable, and so are never deployed: Helm renders again when it applies.
type dice struct {
	// seed chooses another series.
	seed   int
	file   string
	source *rand.ChaCha8
	calls  map[string]int
	// rolled is the random strings so far, and generated counts the keys and hashes.
	rolled []string
	// rolledIn holds the files that asked for them.
	rolledIn  map[string]bool
	generated int
}

func (d *dice) enter(file string) { d.file, d.source, d.calls = file, nil, nil }

func (d *dice) stream() *rand.ChaCha8 {
	if d.source == nil {
		d.source = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, d.seed, d.file)))
	}
	return d.source
}

func (d *dice) record(text string) string {
	if d.rolledIn == nil {
		d.rolledIn = map[string]bool{}
	}
	d.rolled, d.rolledIn[relative(d.file)] = append(d.rolled, text), true
	return text
}

// gave reports whether the value holds one of the latest random strings.
func (d *dice) gave(value any) bool {
	text, _ := value.(string)
	return slices.ContainsFunc(d.rolled[max(0, len(d.rolled)-8):], func(rolled string) bool {
		return strings.Contains(text, rolled) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(rolled)))
	})
}

func (d *dice) throws() int { return len(d.rolled) + d.generated }

func (d *dice) text(alphabet string) func(int) string {
	return func(count int) string {
		random := rand.New(d.stream())
		text := make([]byte, max(count, 0))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return d.record(string(text))
	}
}

func (d *dice) bytes(count int) (string, error) {
	data := make([]byte, count)
	_, err := d.stream().Read(data)
	return d.record(base64.StdEncoding.EncodeToString(data)), err
}

func (d *dice) shuffle(text string) string {
	runes := []rune(text)
	rand.New(d.stream()).Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
	return d.record(string(runes))
}

// chance remembers the results of functions that cannot be seeded, for as long as renders are compared.
type chance struct{ results map[string][]reflect.Value }

func newChance() *chance { return &chance{results: map[string][]reflect.Value{}} }

var unseedable = []string{
	"now", "bcrypt", "htpasswd", "encryptAES", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// functions replaces each template function whose result differs from run to run.
func (c *chance) functions(standard template.FuncMap, d *dice) template.FuncMap {
	functions := template.FuncMap{
		"randAlphaNum": d.text(letters + digits),
		"randAlpha":    d.text(letters),
		"randNumeric":  d.text(digits),
		// Quotes and backslashes break some YAML now and then, which is no ground for saying that it will.
		"randAscii": d.text(letters + digits),
		"randBytes": d.bytes,
		"randInt":   func(low, high int) int { return low + rand.New(d.stream()).IntN(high-low) },
		"shuffle":   d.shuffle,
		"uuidv4":    func() string { return d.record(uuid.Must(uuid.NewRandomFromReader(d.stream())).String()) },
		"keys":      sortedKeys,
		"values":    sortedValues,
	}
	maps.Copy(standard, quickKeys(standard))
	for _, name := range unseedable {
		functions[name] = c.remembered(name, reflect.ValueOf(standard[name]), d)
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

func (c *chance) remembered(name string, function reflect.Value, d *dice) any {
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		if d.calls == nil {
			d.calls = map[string]int{}
		}
		d.calls[name]++
		if name != "now" {
			d.generated++
		}
		key := fmt.Sprint(name, d.file, d.calls[name])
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
