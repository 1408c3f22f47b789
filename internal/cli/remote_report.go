package cli

import (
	"errors"
	"io"
	"time"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/wording"
)

// localValues is what the command line knows of a deployment's values, and the server does not.
type localValues struct {
	// valuesFile is the file that was sent as valuesYaml.
	valuesFile string
	sources    map[string]string
	// findings are about files that were merged before they were sent.
	findings []report.Finding
	// merged are the files and flags that were sent as one object.
	merged values.Stack
}

// refusalOf is the failed check in err, or nil.
func refusalOf(err error) *report.Report {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Report
	}
	return nil
}

// conclude ends a command with a report, and with its verdict as the exit status.
func (r *remote) conclude(result *report.Report) (err error) {
	if r.json {
		err = report.WriteJSON(r.cmd.OutOrStdout(), r.localised(result))
	} else {
		err = r.writeReport(r.cmd.OutOrStdout(), result)
	}
	if err == nil && result.Verdict == report.Fails {
		return errFailed
	}
	return err
}

// prose is where text for people goes: out of the way, if the output is JSON.
func (r *remote) prose() io.Writer {
	if r.json {
		return r.cmd.ErrOrStderr()
	}
	return r.cmd.OutOrStdout()
}

func (r *remote) writeReport(w io.Writer, result *report.Report) error {
	options := report.TextOptions{Release: r.args[0], Sources: map[string][]byte{}, WordWait: wordWait}
	for name, text := range r.sources {
		options.Sources[name] = []byte(text)
	}
	return report.WriteText(w, r.localised(result), options)
}

// wordWait tells the time in the terminal's zone.
func wordWait(wait *report.Wait) string { return wording.WaitAt(wait, time.Now()) }

// localised names the user's file in a server's report, and adds what was found before sending.
func (l localValues) localised(result *report.Report) *report.Report {
	for _, finding := range result.Findings {
		for i, value := range finding.Values {
			if value.Layer == "valuesYaml" && l.valuesFile != "" {
				finding.Values[i].Layer = l.valuesFile
			}
		}
	}
	citeLocally(result, l.merged)
	whole := *result
	whole.Findings = append(append([]report.Finding{}, l.findings...), result.Findings...)
	whole.Settle()
	return &whole
}
