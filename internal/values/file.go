package values

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/textfile"
)

// Parse reads a values file, YAML or JSON. If a finding is an error, the layer is empty.
//
// Helm's own loader gives the values. A second parser, which keeps positions, first makes sure
// that the file is within the limits. JSON that is not also YAML is read as JSON, with a warning that Helm refuses it.
func Parse(name string, data []byte) (*Layer, []report.Finding) {
	layer := &Layer{Name: name}
	if len(data) > MaxBytes {
		return layer, tooLarge(name, errTooLong)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return layer, invalid(name, 0, err.Error())
	}
	layer.Text = string(text)
	documents, syntax := textfile.Documents(text)
	if syntax != nil && json.Valid(text) {
		return parseStrictJSON(name, text)
	}
	if err := measure(documents); err != nil {
		return layer, tooLarge(name, err)
	}
	// Helm reads some files that end in nonsense, but aliases that were not measured must not reach it.
	if syntax != nil && aliasLike.Match(text) {
		return layer, unreadable(name, textfile.Explain(text, syntax))
	}
	tree, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil && syntax != nil {
		return layer, unreadable(name, textfile.Explain(text, syntax))
	} else if err != nil {
		return layer, unreadable(name, refusedByHelm(text, documents, err))
	}
	outline := outlineOf(name, documents)
	layer.marks = func() map[string]mark { return outline.marks }
	layer.Values = outline.exact(nil, tree).(map[string]any)
	if !bytes.Equal(text, data) {
		outline.findings = append(outline.findings, compareWithHelm(name, data, tree)...)
	}
	if syntax != nil {
		outline.findings = append(outline.findings, report.Finding{
			Code: "values/encoding", Severity: report.Warning,
			Message: fmt.Sprintf("%s is not valid YAML throughout, and Helm may ignore part of it", name),
			Notes:   []string{Clip(syntax.Error())},
			Help:    "start each further document with a line of ---",
		})
	}
	return layer, limitFindings(outline.findings)
}

var aliasLike = regexp.MustCompile(`\*[\w-]`)

// parseStrictJSON is for the JSON that is not also YAML, such as an emoji written as two escapes.
func parseStrictJSON(name string, text []byte) (*Layer, []report.Finding) {
	layer, findings := parseJSON(name, text)
	if findings == nil {
		findings = compareWithHelm(name, text, ForHelm(layer.Values))
	}
	layer.Text = string(text)
	return layer, findings
}

// compareWithHelm warns if the Helm program, which does not decode files first, would get something else.
func compareWithHelm(name string, data []byte, meant map[string]any) []report.Finding {
	finding := report.Finding{
		Code: "values/encoding", Severity: report.Warning,
		Message: fmt.Sprintf("the Helm program would read other values from %s than Berth does, because of its encoding", name),
		Help:    "save the file as UTF-8, without a byte order mark or \\u escapes",
	}
	read, err := loader.LoadValues(bytes.NewReader(data))
	switch {
	case err != nil:
		finding.Message = fmt.Sprintf("the Helm program would refuse %s because of its encoding", name)
		finding.Notes = []string{"Helm would say: " + Clip(err.Error())}
	case reflect.DeepEqual(read, meant):
		return nil
	default:
		for path, value := range Settings(meant) {
			if got, _ := path.Get(read); !Equal(got, value) {
				finding.Notes = []string{fmt.Sprintf("Helm would not get this file's value of %s", path)}
				break
			}
		}
	}
	return []report.Finding{finding}
}
