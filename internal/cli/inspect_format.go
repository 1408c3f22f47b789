package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
)

// inspectFormat is the value of --output.
type inspectFormat string

func addInspectFormat(command *cobra.Command) *inspectFormat {
	format := new(inspectFormat("text"))
	command.Flags().VarP(format, "output", "o", "text or json")
	return format
}

func (f *inspectFormat) String() string { return string(*f) }
func (f *inspectFormat) Type() string   { return "format" }

func (f *inspectFormat) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("it must be text or json")
	}
	*f = inspectFormat(value)
	return nil
}

func (f *inspectFormat) write(w io.Writer, value any, text func(io.Writer) error) error {
	if *f == "text" {
		return text(w)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
