package check_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/helmflags"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// fixture is a txtar file, unpacked into dir.
type fixture struct {
	dir   string
	files map[string]string
	want  want
}

func unpack(t *testing.T, path string) fixture {
	archive, err := txtar.ParseFile(path)
	must(t, err)
	return unpackArchive(t, archive)
}

func unpackArchive(t *testing.T, archive *txtar.Archive) fixture {
	const metadata = "apiVersion: v2\nname: demo\nversion: 1.0.0\n"
	f := fixture{dir: t.TempDir(), files: map[string]string{"chart/Chart.yaml": metadata}}
	for _, file := range archive.Files {
		if strings.HasPrefix(file.Name, "templates/") {
			file.Name = "chart/" + file.Name
		}
		if strings.HasPrefix(file.Name, "before/") && f.files["before/Chart.yaml"] == "" {
			f.files["before/Chart.yaml"] = metadata
		}
		f.files[file.Name] = string(file.Data)
	}
	for name, text := range f.files {
		path := filepath.Join(f.dir, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	}
	f.want = parseWant(t, f.files["want"])
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) open(t *testing.T, folder string) *render.Session {
	session := render.Open(render.Source{Path: filepath.Join(f.dir, folder)}, render.Options{})
	t.Cleanup(session.Close)
	return session
}

func (f fixture) request(t *testing.T) check.Request {
	args := strings.Fields(f.want.get("args"))
	if _, has := f.files["values.yaml"]; has && len(args) == 0 {
		args = []string{"-f", "values.yaml"}
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags, version := helmflags.Bind(set), set.String("kube-version", "", "")
	untracked := set.Bool("untracked", false, "")
	must(t, set.Parse(append(args, "-n", "team")))
	request, err := flags.ChartRequest(t.Context(), func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(f.dir, name)) })
	must(t, err)
	if asJSON, has := f.files["values.json"]; has {
		request.Values, request.Findings = values.Inputs{YAML: f.files["valuesYaml"], JSON: []byte(asJSON)}.Load()
	}
	request.Release, request.Chart, request.KubeVersion = "app", f.open(t, "chart"), *version
	if text, has := f.files["kinds.yaml"]; has {
		descriptions, err := kinds.Parse([]byte(text))
		must(t, err)
		request.Kinds = kinds.With(descriptions...)
	}
	if text, has := f.files["images.yaml"]; has {
		request.Images, _ = registriesWith(t, text)
	}
	if *untracked {
		request.Applier = rehearse.ArgoCD{}
	}
	request.Cluster, err = snapshot.Parse("team", strings.NewReader(f.cluster(t)))
	must(t, err)
	if text, has := f.files["line.yaml"]; has {
		line := &fixtureLine{cluster: request.Cluster.(*snapshot.Snapshot)}
		must(t, yaml.UnmarshalStrict([]byte(text), line))
		request.Line = line
	}
	return request
}

const node = `
---
apiVersion: v1
kind: Node
metadata: {name: NAME, labels: {kubernetes.io/hostname: NAME, kubernetes.io/os: linux}}
status:
  allocatable: {cpu: "8", memory: 32Gi, ephemeral-storage: 100Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
`

// cluster puts the fixture's own objects last, where they replace those that are made for it.
func (f fixture) cluster(t *testing.T) string {
	if whole, has := f.files["snapshot.yaml"]; has {
		return whole
	}
	own, made := f.files["cluster.yaml"], "{apiVersion: v1, kind: Namespace, metadata: {name: team}}\n"
	if !strings.Contains(own, "kind: Node") {
		made += strings.ReplaceAll(node, "NAME", "node-1") + strings.ReplaceAll(node, "NAME", "node-2")
	}
	if _, upgrade := f.files["before.yaml"]; upgrade {
		made += f.firstRevision(t)
	}
	return "---\n" + made + "---\n" + own
}

// firstRevision is the record and the objects that an install with before.yaml leaves.
func (f fixture) firstRevision(t *testing.T) string {
	session := f.open(t, map[bool]string{true: "before", false: "chart"}[f.files["before/Chart.yaml"] != ""])
	layer, _ := values.Parse("before.yaml", []byte(f.files["before.yaml"]))
	stack := values.Stack{}.With(layer)
	rendered, err := session.Render(t.Context(), render.Request{Release: "app", Namespace: "team", Values: stack})
	if must(t, err); rendered.Failed() {
		t.Fatalf("revision 1 does not render: %v", rendered.Findings)
	}
	described, err := session.Chart(t.Context())
	must(t, err)
	stored := release.Release{
		Name: "app", Namespace: "team", Version: 1, ApplyMethod: "ssa", Manifest: rendered.Manifest, Config: stack.ForHelm(),
		Info:  &release.Info{Status: common.Status(cmp.Or(f.want.get("status"), "deployed"))},
		Chart: &chart.Chart{Metadata: described.Metadata, Values: described.Defaults},
	}
	for _, hook := range rendered.Hooks {
		stored.Hooks = append(stored.Hooks, hook.Hook)
	}
	text := recordOf(t, stored)
	for _, object := range rendered.Objects {
		text += "---\n" + asJSON(t, values.Merge(object.Content, map[string]any{"metadata": map[string]any{
			"labels":      map[string]any{"app.kubernetes.io/managed-by": "Helm"},
			"annotations": map[string]any{"meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": "team"},
		}}))
	}
	return text
}

func recordOf(t *testing.T, stored release.Release) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	must(t, errors.Join(json.NewEncoder(zipper).Encode(stored), zipper.Close()))
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf(`---
apiVersion: v1
kind: Secret
type: helm.sh/release.v1
metadata: {name: sh.helm.release.v1.app.v%d, labels: {owner: helm, name: app, version: "%[1]d", status: %s}}
data: {release: %s}
`, stored.Version, stored.Info.Status, encode([]byte(encode(packed.Bytes()))))
}
