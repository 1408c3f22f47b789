package snapshot

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxRelease bounds an unpacked release record. Tenants can write these Secrets, and
// Helm's own decoder would unpack one without limit.
const maxRelease = 64 << 20

// Revision is one stored revision of a Helm release.
type Revision struct {
	Number int
	Status common.Status
	// Record is the Secret, or the ConfigMap, in which Helm keeps it.
	Record *unstructured.Unstructured
}

// History returns a release's revisions, oldest first. It is whole if Knows(Secret, namespace).
func (s *Snapshot) History(namespace, name string) []Revision {
	var history []Revision
	for _, record := range slices.Concat(s.List(Secret, namespace), s.List(ConfigMap, namespace)) {
		labels := record.GetLabels()
		number, err := strconv.Atoi(labels["version"])
		if err == nil && labels["owner"] == "helm" && labels["name"] == name {
			history = append(history, Revision{Number: number, Status: common.Status(labels["status"]), Record: record})
		}
	}
	slices.SortFunc(history, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return history
}

// Base is the revision that an upgrade starts from: the last that is deployed, or else the last.
func Base(history []Revision) Revision {
	for _, revision := range slices.Backward(history) {
		if revision.Status == common.StatusDeployed {
			return revision
		}
	}
	return history[len(history)-1]
}

// Open decodes the revision. If Redacted(r.Record), the result is an outline: its manifest
// only names the objects, its chart has only a name and versions, and its values are unknown.
func (r Revision) Open() (*release.Release, error) {
	var stored release.Release
	if err := decodeRecord(r.Record, &stored); err != nil {
		return nil, fmt.Errorf("%s %s holds no readable Helm release: %w", r.Record.GetKind(), r.Record.GetName(), err)
	}
	return &stored, nil
}

func decodeRecord(record *unstructured.Unstructured, into *release.Release) error {
	if Redacted(record) {
		return json.Unmarshal([]byte(record.GetAnnotations()[outlineAnnotation]), into)
	}
	text, _, _ := unstructured.NestedString(record.Object, "data", "release")
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))
	if record.GetKind() == Secret.Kind {
		packed = base64.NewDecoder(base64.StdEncoding, packed)
	}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(unpacked, maxRelease)).Decode(into)
}
