package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

const (
	schemaURL         = "file:///values.schema.json"
	maxSchemaFindings = 20
)

// schemas compiles each of a chart's schemas once. Helm's own validation has no switch for references.
type schemas struct {
	loader   jsonschema.URLLoader
	compiled map[*byte]*jsonschema.Schema
}

type loaderFunc func(url string) (any, error)

func (load loaderFunc) Load(url string) (any, error) { return load(url) }

func newSchemas(followReferences bool) *schemas {
	refuse := loaderFunc(func(string) (any, error) { return nil, errors.New("this server lets no schema refer to a file or URL") })
	// Like Helm, take a URN to allow anything.
	loader := jsonschema.SchemeURLLoader{"urn": loaderFunc(func(string) (any, error) { return true, nil }), "file": refuse, "http": refuse, "https": refuse}
	if followReferences {
		web := &util.HTTPURLLoader{Timeout: 15 * time.Second, Transport: http.DefaultTransport}
		loader["file"], loader["http"], loader["https"] = jsonschema.FileLoader{}, web, web
	}
	return &schemas{loader: loader, compiled: map[*byte]*jsonschema.Schema{}}
}

func (s *schemas) compile(text []byte) (*jsonschema.Schema, error) {
	if len(text) > 0 && s.compiled[&text[0]] != nil {
		return s.compiled[&text[0]], nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(s.loader)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	s.compiled[&text[0]], err = compiler.Compile(schemaURL)
	return s.compiled[&text[0]], err
}

// A judge makes findings of what the schema of the chart at mount says about that chart's own values.
type judge func(invalid *jsonschema.ValidationError, own map[string]any, mount []string) []report.Finding

func everyViolation(invalid *jsonschema.ValidationError, own map[string]any, mount []string) (findings []report.Finding) {
	violations := distinct(causes(invalid))
	for _, cause := range violations[:min(len(violations), maxSchemaFindings)] {
		findings = append(findings, violation(cause, pathOf(mount).Child(locate(cause.InstanceLocation, own)...)))
	}
	return findings
}

// check validates the values of the chart at mount, and then those of its subcharts.
func (s *schemas) check(c *chart.Chart, own map[string]any, mount []string, judge judge) []report.Finding {
	var findings []report.Finding
	if c.Schema != nil {
		findings = s.checkOne(c.Schema, own, mount, judge)
	}
	for _, sub := range c.Dependencies() {
		if table, ok := own[sub.Name()].(map[string]any); ok {
			findings = append(findings, s.check(sub, table, append(slices.Clip(mount), sub.Name()), judge)...)
		}
	}
	return findings
}

func (s *schemas) checkOne(text []byte, own map[string]any, mount []string, judge judge) []report.Finding {
	file := path.Join(folder(mount), "values.schema.json")
	schema, err := s.compile(text)
	if err == nil {
		err = schema.Validate(own)
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if err == nil {
		return nil
	} else if !ok || schema == nil {
		return []report.Finding{{
			Code: "values/schema-unusable", Severity: report.Error,
			Message:  values.Clip(file + " cannot be used: " + strings.ReplaceAll(err.Error(), schemaURL, path.Base(schemaURL))),
			Template: &report.Template{File: file},
		}}
	}
	findings := judge(invalid, own, mount)
	for i := range findings {
		findings[i].Template = &report.Template{File: file}
	}
	return findings[:min(len(findings), maxSchemaFindings)]
}

// distinct orders violations by their place, and drops those that several branches of the schema repeat.
func distinct(violations []*jsonschema.ValidationError) []*jsonschema.ValidationError {
	for _, e := range violations {
		if k, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(k.Properties)
		}
	}
	compare := func(a, b *jsonschema.ValidationError) int {
		if order := slices.Compare(a.InstanceLocation, b.InstanceLocation); order != 0 {
			return order
		}
		return cmp.Compare(reason(a), reason(b))
	}
	slices.SortFunc(violations, compare)
	return slices.CompactFunc(violations, func(a, b *jsonschema.ValidationError) bool { return compare(a, b) == 0 })
}

// causes are the independent violations. The branches of anyOf and oneOf are alternatives, so they stay together.
func causes(e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		var all []*jsonschema.ValidationError
		for _, cause := range e.Causes {
			all = append(all, causes(cause)...)
		}
		if all != nil {
			return all
		}
	}
	return []*jsonschema.ValidationError{e}
}

func locate(steps []string, own map[string]any) values.Path {
	var found values.Path
	for _, step := range steps {
		parent, _ := found.Get(own)
		index, err := strconv.Atoi(step)
		if _, inList := parent.([]any); inList && err == nil {
			found = append(found, index)
		} else {
			found = append(found, step)
		}
	}
	return found
}

func violation(e *jsonschema.ValidationError, at values.Path) report.Finding {
	finding := report.Finding{Code: "values/schema", Severity: report.Error}
	paths := []values.Path{at}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		paths, finding.Help = children(at, k.Missing), "set it"
	case *kind.AdditionalProperties:
		paths, finding.Help = children(at, k.Properties), "remove it, or correct its name or depth"
	case *kind.Type:
		finding.Help, finding.CommandLine = typeHelp(k)
	}
	for _, alternative := range e.Causes {
		finding.Notes = append(finding.Notes, values.Clip("one alternative fails with: "+reason(causes(alternative)[0])))
	}
	subject := cmp.Or(at.String(), "the top level of the values")
	finding.Message = values.Clip(fmt.Sprintf("%s does not fit the chart's schema: %s", subject, reason(e)))
	finding.Values = values.Naming(slices.DeleteFunc(paths, func(p values.Path) bool { return len(p) == 0 })...)
	return finding
}

// reason is the validator's wording, except where that quotes a string, which may be a password.
func reason(e *jsonschema.ValidationError) string {
	switch k := e.ErrorKind.(type) {
	case *kind.Pattern:
		return "it does not match the pattern " + k.Want
	case *kind.Format:
		return "it is not a valid " + k.Want
	}
	return e.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

func typeHelp(k *kind.Type) (help, commandLine string) {
	switch wanted := strings.Join(k.Want, " or "); {
	case k.Got == "string":
		return fmt.Sprintf("give it as %s, without quotes", wanted), "use --set and not --set-string"
	case slices.Contains(k.Want, "string") && (k.Got == "number" || k.Got == "boolean"):
		return "give it as a string, in quotes", "use --set-string"
	default:
		return "give it as " + wanted, ""
	}
}

func children(parent values.Path, keys []string) []values.Path {
	var paths []values.Path
	for _, key := range keys {
		paths = append(paths, parent.Child(key))
	}
	return paths
}
