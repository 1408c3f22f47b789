package catalog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/berth-sh/berth/internal/textfile"
)

// The YAML parser cannot stream: it builds a tree of the whole document, which takes 800 MiB for an
// index of 50 MB. So an index is parsed in batches.
const (
	batchSize    = 1 << 20
	maxBatchSize = 4 << 20
)

// index is what Berth keeps of a classic repository's index.yaml.
type index struct {
	APIVersion string                  `json:"apiVersion" yaml:"apiVersion"`
	Entries    map[string][]indexEntry `json:"entries" yaml:"entries"`
}

type indexEntry struct {
	metadata `yaml:",inline"`
	Created  string   `json:"created" yaml:"created"`
	Digest   string   `json:"digest" yaml:"digest"`
	URLs     []string `json:"urls" yaml:"urls"`
}

func (e indexEntry) version() Version {
	created, _ := time.Parse(time.RFC3339Nano, e.Created) // Optional, and only shown.
	return Version{Version: e.Version, AppVersion: e.AppVersion, Created: created}
}

func readIndex(r io.Reader) (*index, error) {
	text := bufio.NewReader(textfile.NewReader(r))
	all := &index{Entries: map[string][]indexEntry{}}
	var err error
	if first, _ := text.Peek(1); string(first) == "{" { // What `helm repo index --json` writes.
		err = json.NewDecoder(text).Decode(all)
	} else {
		err = inBatches(text, all.add)
	}
	if err == nil && all.APIVersion == "" {
		err = errors.New("it names no API version")
	}
	return all, err
}

func (i *index) add(batch []byte) error {
	var part index
	if err := yaml.Unmarshal(batch, &part); err != nil {
		return err
	}
	if part.APIVersion != "" {
		i.APIVersion = part.APIVersion
	}
	for name, entries := range part.Entries {
		i.Entries[name] = append(i.Entries[name], entries...)
	}
	return nil
}

// inBatches cuts an index between two versions of a chart, and starts the next batch with
// the keys that it was under, so that each batch is an index of its own.
func inBatches(text io.Reader, each func([]byte) error) error {
	var batch bytes.Buffer
	var at position
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxBatchSize)
	for lines.Scan() {
		if at.advance(lines.Bytes()) && batch.Len() >= batchSize {
			if err := each(batch.Bytes()); err != nil {
				return err
			}
			batch.Reset()
			fmt.Fprintf(&batch, "entries:\n%s\n", at.chartLine)
		}
		batch.Write(lines.Bytes())
		batch.WriteByte('\n')
		if batch.Len() > maxBatchSize {
			return fmt.Errorf("one entry is larger than %d MiB", maxBatchSize>>20)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return each(batch.Bytes())
}

// position follows the indentation of an index. An indent of zero is one not yet seen.
type position struct {
	inEntries                  bool
	chartLine                  string
	chartIndent, versionIndent int
}

// advance reports whether the line starts a version.
func (p *position) advance(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	item := bytes.HasPrefix(content, []byte("- ")) || string(content) == "-"
	switch {
	case len(content) == 0 || content[0] == '#':
	case indent == 0:
		*p = position{inEntries: bytes.HasPrefix(content, []byte("entries:"))}
	case !p.inEntries:
	case item && (p.versionIndent == 0 || p.versionIndent == indent):
		p.versionIndent = indent
		return true
	case p.chartIndent == 0 || p.chartIndent == indent:
		p.chartLine, p.chartIndent, p.versionIndent = string(line), indent, 0
	}
	return false
}
