package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// document is one YAML document of the output.
type document struct {
	// file is the template, as Helm names it.
	file, text string
	// content is shared between renders, and nil for a document of comments.
	content map[string]any
}

// parseCache spares the parsing of documents that an earlier render gave too, which is most of them.
type parseCache struct {
	contents map[string]map[string]any
	size     int
}

func (c *parseCache) parse(text string) (map[string]any, error) {
	if content, known := c.contents[text]; known {
		return content, nil
	}
	data, err := yaml.YAMLToJSON([]byte(text + "\n"))
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err := utiljson.Unmarshal(data, &content); err != nil {
		return nil, errors.New("it is a list or a single value, not a map")
	}
	if c.size += len(data); c.contents == nil || c.size > MaxOutput/2 {
		c.contents, c.size = map[string]map[string]any{}, len(data)
	}
	c.contents[strings.Clone(text)] = content
	return content, nil
}

// parseAll gives the documents of a file, with nil for one that does not parse.
func (c *parseCache) parseAll(file string) (documents []map[string]any) {
	for _, text := range split(file) {
		content, _ := c.parse(text)
		documents = append(documents, content)
	}
	return documents
}

// documents splits and parses files, in the order of their names.
func (r *renderer) documents(files map[string]string) ([]document, *report.Finding) {
	var documents []document
	for _, file := range slices.Sorted(maps.Keys(files)) {
		for _, text := range split(files[file]) {
			documents = append(documents, document{file: file, text: text})
		}
		if len(documents) > MaxObjects {
			return nil, pastLimit(file, fmt.Sprintf("the chart renders more than %d objects", MaxObjects))
		}
	}
	for i, d := range documents {
		if i == 0 || d.file != documents[i-1].file {
			r.notify(event{File: relative(d.file)}) // An alias bomb ends the worker here.
		}
		var err error
		if documents[i].content, err = r.parsed.parse(d.text); err != nil {
			return nil, invalidYAML(d, err)
		}
		if TooDeep(documents[i].content) {
			return nil, pastLimit(d.file, fmt.Sprintf("%s renders an object that nests more than %d levels deep", relative(d.file), MaxDepth))
		}
	}
	return documents, nil
}

// TooDeep reports whether an object is past MaxDepth. The work on its paths grows with the square of their length.
func TooDeep(object map[string]any) bool { return deeper(object, MaxDepth) }

func deeper(node any, levels int) bool {
	list, _ := node.([]any)
	table, _ := node.(map[string]any)
	for _, child := range table {
		if deeper(child, levels-1) {
			return true
		}
	}
	return levels < 0 || slices.ContainsFunc(list, func(item any) bool { return deeper(item, levels-1) })
}

// split gives what Helm's SplitManifests gives, whose regular expression takes a third of a second on large CRDs.
func split(stream string) []string {
	var texts []string
	stream = strings.TrimLeftFunc(stream, unicode.IsSpace)
	pieces := strings.Split("\n"+stream, "\n---")
	for i, text := range pieces {
		if i < len(pieces)-1 {
			text += "\n"
		}
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// head is the part of the document by which Helm sorts it, after a comment that holds its index.
func (d document) head(index int) string {
	head := map[string]any{"apiVersion": d.content["apiVersion"], "kind": d.content["kind"], "metadata": d.content["metadata"]}
	if metadata, ok := d.content["metadata"].(map[string]any); ok {
		annotations := metadata["annotations"]
		if table, ok := annotations.(map[string]any); ok {
			table = maps.Clone(table)
			maps.DeleteFunc(table, func(key string, value any) bool {
				_, isText := value.(string)
				return isText && !strings.HasPrefix(key, "helm.sh/")
			})
			annotations = table
		}
		head["metadata"] = map[string]any{"name": metadata["name"], "annotations": annotations}
	}
	data, _ := json.Marshal(head) // It came from JSON.
	return fmt.Sprintf("# %d\n%s\n", index, data)
}

func indexOf(head string) int {
	line, _, _ := strings.Cut(head, "\n")
	index, _ := strconv.Atoi(strings.TrimPrefix(line, "# "))
	return index
}

func withoutNotes(rendered map[string]string, chartName string) (files map[string]string, notes string) {
	files = maps.Clone(rendered)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	return files, rendered[path.Join(chartName, "templates", "NOTES.txt")]
}

func oversized(files map[string]string) *report.Finding {
	total, largest := 0, ""
	for name, text := range files {
		if total += len(text); cmp.Or(len(text)-len(files[largest]), strings.Compare(name, largest)) > 0 {
			largest = name
		}
	}
	if total <= MaxOutput {
		return nil
	}
	return pastLimit(largest, fmt.Sprintf("the chart renders %d MiB, and the limit is %d MiB", total>>20, MaxOutput>>20))
}

func pastLimit(file, message string) *report.Finding {
	return &report.Finding{
		Code: "template/limit", Severity: report.Error, Message: message,
		Template: &report.Template{File: relative(file)},
		Help:     "look for a count or a size in the values that is far too high",
	}
}

var lineInError = regexp.MustCompile(`yaml: line (\d+):`)

func invalidYAML(d document, err error) *report.Finding {
	finding := &report.Finding{
		Code: "template/invalid-yaml", Severity: report.Error,
		Message:  values.Clip(fmt.Sprintf("%s renders invalid YAML: %s", relative(d.file), strings.TrimPrefix(err.Error(), "yaml: "))),
		Template: &report.Template{File: relative(d.file)},
	}
	if match := lineInError.FindStringSubmatch(err.Error()); match != nil && !strings.Contains(d.text, "Secret") {
		number, _ := strconv.Atoi(match[1])
		if lines := strings.Split(d.text, "\n"); number >= 1 && number <= len(lines) {
			finding.Notes = []string{values.Clip(fmt.Sprintf("line %d of the output is: %s", number, strings.TrimSpace(lines[number-1])))}
		}
	}
	return finding
}
