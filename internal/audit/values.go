package audit

import (
	"encoding/json"
	"strconv"

	"github.com/berth-sh/berth/internal/values"
)

// maxValues bounds an event: a chart may have thousands of values, and a deployer chooses how many.
const maxValues = 50

// Values names the paths at which a chart's values differ, and never their contents. A list counts as one value.
func (d *Diff) Values(from, to map[string]any) {
	var paths Diff
	paths.SecretMap("values", textsOf(from), textsOf(to))
	*d = append(*d, paths[:min(len(paths), maxValues)]...)
	if more := len(paths) - maxValues; more > 0 {
		d.Text("moreValues", "", strconv.Itoa(more))
	}
}

func textsOf(tree map[string]any) map[string]string {
	texts := map[string]string{}
	for path, value := range values.Settings(tree) {
		text, _ := json.Marshal(value) // Values come from JSON, or from YAML by way of it.
		texts[path.String()] = string(text)
	}
	return texts
}
