package report

import (
	"encoding/json"
	"io"
)

// WriteJSON writes the report as the API serves it.
func WriteJSON(w io.Writer, r *Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
