package values

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEditsLeaveAloneWhatStays(t *testing.T) {
	for name, test := range map[string]struct{ given, layer, want string }{
		"a new map, value by value": {"a: 1", "b: {c: 2, d: false}", `[{"path":["b","c"],"value":2},{"path":["b","d"],"value":false}]`},
		"a map over null":           {"a: null", "a: {b: 0}", `[{"path":["a","b"],"value":0}]`},
		"null":                      {"a: 1", "a: null\nb: null", `[{"path":["a"]},{"path":["b"]}]`},
		"one value in a list":       {"l: [{m: 007, k: 1e3, s: e5}]", "l: [{m: 7, k: 500, s: e5}]", `[{"path":["l",0,"k"],"value":500}]`},
		"numbers spelled otherwise": {"l: [0o17, 1_000, 1e3, 1.10]", "l: [15, 1000, 1000, 1.1]", `null`},
		"a list that is not given":  {"a: 1", "l: [x, z]", `[{"path":["l"],"value":["x","z"]}]`},
		"an item more":              {"l: [a]", "l: [a, {b: 1}]", `[{"path":["l",1],"value":{"b":1}}]`},
		"items less":                {"l: [a, b, c, d]", "l: [a, c]", `[{"path":["l",1],"remove":true},{"path":["l",2],"remove":true}]`},
		"a change and an item less": {"l: [{name: a, v: 1}, {name: b}]", "l: [{name: a, v: 2}]", `[{"path":["l",0,"v"],"value":2},{"path":["l",1],"remove":true}]`},
		"a key less in an item":     {"l: [{a: 1, b: 2}]", "l: [{a: 1}]", `[{"path":["l",0,"b"],"remove":true}]`},
		"a secret that it repeats":  {"l: [secret, a]", "l: [" + Placeholder + ", b]", `[{"path":["l",1],"value":"b"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			given, _ := Parse("given", []byte(test.given))
			layer, _ := Parse("layer", []byte(test.layer))
			got, err := json.Marshal(Edits(given.Values, layer.Values))
			if diff := cmp.Diff(test.want, string(got)); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}
