package audit

import (
	"encoding/json"
	"strconv"

	"github.com/berth-sh/berth/internal/values"
)

// maxValues bounds an event: a chart or a Secret may have thousands of values, and a deployer chooses how many.
const maxValues = 50

// SecretMap is Map without the contents. It names only so many entries, and counts the rest.
func (d *Diff) SecretMap(field string, from, to map[string]string) {
	var all Diff
	for _, key := range keysOf(from, to) {
		all.Secret(field, key, from[key], to[key])
	}
	*d = append(*d, all[:min(len(all), maxValues)]...)
	if more := len(all) - maxValues; more > 0 {
		d.Text("moreValues", "", strconv.Itoa(more))
	}
}

// Values names the paths at which a chart's values differ, and never their contents. A list counts as one value.
func (d *Diff) Values(from, to map[string]any) { d.SecretMap("values", textsOf(from), textsOf(to)) }

func textsOf(tree map[string]any) map[string]string {
	texts := map[string]string{}
	for path, value := range values.Settings(tree) {
		text, _ := json.Marshal(value) // Values come from JSON, or from YAML by way of it.
		texts[path.String()] = string(text)
	}
	return texts
}
