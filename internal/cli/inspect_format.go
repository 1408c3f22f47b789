package cli

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/report"
)

// inspectFormat is the value of --output.
type inspectFormat string

func addInspectFormat(command *cobra.Command) *inspectFormat {
	format := new(inspectFormat("text"))
	command.Flags().VarP(format, "output", "o", "text or json")
	completeWords(command, "output", "text", "json")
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
	return writeJSON(w, value)
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// writeTable keeps each cell on one line, and from steering the terminal.
func writeTable(w io.Writer, rows [][]string) error {
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(report.Plain(cell)), " ")
		}
		text.WriteString(strings.Join(row, "\t") + "\n")
	}
	columns := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(columns, text.String()); err != nil {
		return err
	}
	return columns.Flush()
}
