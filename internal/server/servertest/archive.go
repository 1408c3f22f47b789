package servertest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"testing"
)

// Archive packs a chart of one template, for a check's chartArchive. Each version gets a worker of its own.
func Archive(t testing.TB, version int, template string) []byte {
	return Pack(t, map[string]string{"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: probe, version: 1.0.%d}", version), "templates/a.yaml": template})
}

// Pack makes a chart's archive of its files.
func Pack(t testing.TB, files map[string]string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	for name, text := range files {
		must(t, packed.WriteHeader(&tar.Header{Name: "probe/" + name, Mode: 0o644, Size: int64(len(text))}))
		_, err := packed.Write([]byte(text))
		must(t, err)
	}
	must(t, errors.Join(packed.Close(), zipped.Close()))
	return archive.Bytes()
}
