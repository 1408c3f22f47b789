package usage

import (
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
)

// maxFileRows bounds the memory that one download takes.
const maxFileRows = 50_000

// Download writes all of a period as WriteCSV does, or refuses one that has too many rows.
func (m *Meter) Download(ctx context.Context, w io.Writer, caller authz.Caller, period Period) error {
	list, err := m.read(ctx, caller, period, "", maxFileRows)
	if err != nil {
		return err
	}
	if list.Next != "" {
		return fault.WithCommandLine(fault.Invalid.Errorf("the file would have more than %d rows: choose a shorter period, one workspace, or totals", maxFileRows),
			"`berth usage --csv` writes any number")
	}
	return WriteCSV(w, period, list.Items)
}

// WriteCSV writes a period's figures so that a spreadsheet takes no cell for a formula.
func WriteCSV(w io.Writer, period Period, figures []DailyUse) error {
	columns := []string{"day", "workspace", "cpu_hours", "gpu_hours"}
	if period.By != "" || period.Total {
		columns = append(columns, "memory_gib_hours", "cost", "currency", "unpriced")
	}
	if period.By != "" && period.By != ByWorkspace {
		columns = slices.Insert(columns, 2, string(period.By))
	}
	if period.Total {
		columns = columns[1:]
	}
	file := csv.NewWriter(w)
	_ = file.Write(columns) // The writer keeps its first error.
	for _, u := range figures {
		row := make([]string, len(columns))
		for i, column := range columns {
			row[i] = u.cell(column)
		}
		_ = file.Write(row)
	}
	file.Flush()
	return file.Error()
}

func (u DailyUse) cell(column string) string {
	switch column {
	case "day":
		return u.Day
	case "workspace":
		return asText(u.Workspace)
	case "cpu_hours":
		return strconv.FormatFloat(u.CPUHours, 'f', 3, 64)
	case "gpu_hours":
		return strconv.FormatFloat(u.GPUHours, 'f', 3, 64)
	case "memory_gib_hours":
		return strconv.FormatFloat(u.MemoryGiBHours, 'f', 3, 64)
	case "cost":
		if u.Cost == nil {
			return ""
		}
		return strconv.FormatFloat(*u.Cost, 'f', 4, 64)
	case "currency":
		return asText(u.Currency)
	case "unpriced":
		return asText(strings.Join(u.Unpriced, " "))
	}
	return asText(u.Part())
}

// asText holds whatever the rules for names become.
func asText(cell string) string {
	if strings.IndexAny(cell, "=+-@\t\r") == 0 {
		return "'" + cell
	}
	return cell
}
