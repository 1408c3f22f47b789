package cli

import (
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/report"
)

// show prints the server's answer as JSON if that was asked for, and else runs text.
func (r *remote) show(answer any, text func()) error {
	if !r.json {
		text()
		return nil
	}
	return writeJSON(r.cmd.OutOrStdout(), answer)
}

// say prints a line of text output. Names and messages come from others, so they are kept from steering the terminal.
func (r *remote) say(format string, args ...any) {
	if !r.json {
		_, _ = fmt.Fprintln(r.cmd.OutOrStdout(), report.Plain(fmt.Sprintf(format, args...)))
	}
}

// note prints a line beside the output, in either format.
func (r *remote) note(format string, args ...any) {
	r.cmd.PrintErrln(report.Plain(fmt.Sprintf(format, args...)))
}

// hint prints how to follow the server's advice in a terminal, if it has said.
func (r *remote) hint(commandLine string) {
	if commandLine != "" {
		r.note("hint: %s", commandLine)
	}
}

func (r *remote) table(rows [][]string) {
	_ = writeTable(r.cmd.OutOrStdout(), rows)
}

// showList reads every page at path, and prints a row for each item under the heading's words.
func showList[T any](r *remote, path, heading string, row func(T) []string) error {
	items, err := client.All[T](r.ctx, r.Client, path)
	if err != nil {
		return err
	}
	return showRows(r, items, heading, row)
}

func showRows[T any](r *remote, items []T, heading string, row func(T) []string) error {
	return r.show(items, func() {
		rows := [][]string{strings.Split(heading, ",")}
		for _, item := range items {
			rows = append(rows, row(item))
		}
		r.table(rows)
	})
}

// showChange makes a call, and prints the answer or one line about it.
func showChange[T any](r *remote, method, path string, body any, line func(T) string) error {
	answer, err := client.Call[T](r.ctx, r.Client, method, path, body)
	if err != nil {
		return err
	}
	return r.show(answer, func() { r.say("%s", line(answer)) })
}

func wordIf(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
