// Command values reads a JSON list of values files as the server does, for tests that hold the console's edits against it.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/berth-sh/berth/internal/values"
)

func main() {
	var texts []string
	if err := json.NewDecoder(os.Stdin).Decode(&texts); err != nil {
		log.Fatal(err)
	}
	// A file that is refused gives null.
	trees := make([]map[string]any, len(texts))
	for i, text := range texts {
		if layer, _ := values.Parse("values", []byte(text)); layer.Values != nil {
			trees[i] = values.ForHelm(layer.Values)
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(trees); err != nil {
		log.Fatal(err)
	}
}
