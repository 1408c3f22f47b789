package catalog

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-sh/berth/internal/textfile"
)

// Helm's own limits.
const (
	maxUnpackedSize = 100 << 20
	maxFileSize     = 5 << 20
)

const maxMetadataSize = 256 << 10

// ChartDetails is what a user reads before deploying one version of a chart. It is the chart's text, and not to be trusted.
type ChartDetails struct {
	Chart       string `json:"chart"`
	Version     string `json:"version"`
	Digest      string `json:"digest"`
	AppVersion  string `json:"appVersion,omitempty"`
	Description string `json:"description,omitempty"`
	Deprecated  bool   `json:"deprecated,omitempty"`
	Readme      string `json:"readme" doc:"README.md, as Markdown."`
	ValuesYAML  string `json:"valuesYaml" doc:"The chart's defaults: values.yaml with its comments."`
	SchemaJSON  string `json:"schemaJson,omitempty" doc:"The text of values.schema.json."`

	HasSubcharts bool `json:"hasSubcharts,omitempty" doc:"Whether it holds other charts, which have defaults of their own."`
}

// Details reads four files of the archive as a stream. Loading the whole chart is left to workers.
func (a *Archive) Details() (ChartDetails, error) {
	files, hasSubcharts, err := topFiles(a.Data, "chart.yaml", "readme.md", "values.yaml", "values.schema.json")
	if err != nil {
		return ChartDetails{}, err
	}
	var about metadata
	if text := files["chart.yaml"]; text == "" || len(text) > maxMetadataSize || yaml.Unmarshal([]byte(text), &about) != nil {
		return ChartDetails{}, errors.New("it has no readable Chart.yaml")
	}
	return ChartDetails{
		Chart: a.Chart, Version: a.Version, Digest: a.Digest,
		AppVersion: about.AppVersion, Description: about.Description, Deprecated: about.Deprecated,
		Readme: files["readme.md"], ValuesYAML: files["values.yaml"], SchemaJSON: files["values.schema.json"], HasSubcharts: hasSubcharts,
	}, nil
}

// topFiles returns the files of the chart's own folder that have these names, in lower case, and whether its charts folder holds any.
func topFiles(archive []byte, names ...string) (files map[string]string, hasSubcharts bool, _ error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, false, errors.New("it is not a gzip archive")
	}
	files = map[string]string{}
	for entries := tar.NewReader(http.MaxBytesReader(nil, unzipped, maxUnpackedSize)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, hasSubcharts, nil
		}
		if err != nil {
			return nil, false, err
		}
		_, name, _ := strings.Cut(strings.ToLower(header.Name), "/")
		hasSubcharts = hasSubcharts || strings.HasPrefix(name, "charts/") && header.Typeflag == tar.TypeReg
		if !slices.Contains(names, name) {
			continue
		}
		if header.Size > maxFileSize {
			return nil, false, fmt.Errorf("%s is larger than %d MiB", header.Name, maxFileSize>>20)
		}
		data, err := io.ReadAll(entries)
		if err == nil {
			data, err = textfile.Decode(data)
		}
		if err != nil {
			return nil, false, err
		}
		files[name] = string(data)
	}
}
