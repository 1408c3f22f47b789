package gitops_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berth-sh/berth/internal/gitops"
	"github.com/berth-sh/berth/internal/snapshot"
)

var checkout = fstest.MapFS{
	"charts/app/Chart.yaml": {Data: []byte("name: app")},
	"env/prod.yaml":         {Data: []byte("{a: file, b: file, c: file, d: file}")},
}

const (
	flux = "kind: HelmRelease\nmetadata: {name: app}\nspec:\n"
	argo = "kind: Application\nmetadata: {name: app}\nspec:\n"
)

func read(text string) (*gitops.Release, error) {
	file, err := gitops.Read(checkout, "app.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(text, argo) {
		return file.Application("", "team")
	}
	return file.HelmRelease("", "team")
}

func mustRead(t *testing.T, text string) *gitops.Release {
	t.Helper()
	release, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func noChartFile(string) ([]byte, error) { return nil, fs.ErrNotExist }

func TestANamesakeInAnotherGroupIsPassedOver(t *testing.T) {
	release := mustRead(t, argo+"  source: {path: charts/app}\n---\napiVersion: app.k8s.io/v1beta1\nkind: Application\nmetadata: {name: other}")
	if release.Name != "app" {
		t.Errorf("got %+v", release)
	}
}

func TestCharts(t *testing.T) {
	const (
		fromRepository = flux + "  chart: {spec: {chart: app, version: 1.10, sourceRef: {kind: HelmRepository, name: s}}}\n---\nkind: HelmRepository\nmetadata: {name: s}\n"
		fromOCI        = flux + "  chartRef: {kind: OCIRepository, name: s}\n---\nkind: OCIRepository\nmetadata: {name: s}\n"
	)
	for text, want := range map[string]gitops.Chart{
		fromRepository + "spec: {url: 'https://example.com/'}":                          {Name: "app", Repo: "https://example.com", Version: "1.10"},
		fromRepository + "spec: {url: 'oci://example.com', insecure: true}":             {Name: "oci://example.com/app", Version: "1.10", PlainHTTP: true},
		fromOCI + "spec: {url: 'oci://example.com/app', ref: {semver: 1.x}}":            {Name: "oci://example.com/app", Version: "1.x"},
		fromOCI + "spec: {url: 'oci://example.com/app', ref: {digest: 'sha:1'}}":        {Name: "oci://example.com/app@sha:1"},
		flux + "  chart: {spec: {chart: charts/app, sourceRef: {kind: GitRepository}}}": {Name: "./charts/app"},
		argo + "  source: {path: charts/app}":                                           {Name: "./charts/app"},
		argo + "  source: {repoURL: example.com, chart: app, targetRevision: 2.0.0}":    {Name: "oci://example.com/app", Version: "2.0.0"},
	} {
		if got, err := mustRead(t, text).Chart(t.Context(), snapshot.Empty()); err != nil || got != want {
			t.Errorf("%s\ngot %+v, %v; want %+v", text, got, err, want)
		}
	}
	if _, err := mustRead(t, argo+"  source: {path: env}").Chart(t.Context(), snapshot.Empty()); err == nil || !strings.Contains(err.Error(), "env holds no Helm chart") {
		t.Errorf("a folder without a chart gave %v", err)
	}
}

func TestValuesAreStackedInTheControllersOrder(t *testing.T) {
	for text, want := range map[string]string{
		flux + `  chart: {spec: {sourceRef: {kind: GitRepository}, valuesFiles: [./env/prod.yaml]}}
  valuesFrom:
    - {kind: ConfigMap, name: more, valuesKey: one, targetPath: d}
    - {kind: ConfigMap, name: more}
  values: {c: inline, d: inline}
---
kind: ConfigMap
metadata: {name: more}
data: {values.yaml: "{b: reference, c: reference}", one: target}
`: `{"a":"file","b":"reference","c":"inline","d":"target"}`,
		argo + `  source:
    path: charts/app
    helm:
      valueFiles: [$values/env/prod.yaml, /env/absent.yaml]
      ignoreMissingValueFiles: true
      valuesObject: {b: inline, c: inline}
      parameters: [{name: c, value: "x,y"}]
`: `{"a":"file","b":"inline","c":"x,y","d":"file"}`,
	} {
		values, err := mustRead(t, text).Values(t.Context(), snapshot.Empty(), noChartFile)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(values.Stack.Stored()); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASecretThatCannotBeReadIsUnchecked(t *testing.T) {
	values, err := mustRead(t, flux+"  valuesFrom: [{kind: Secret, name: s}]").Values(t.Context(), snapshot.Empty(), noChartFile)
	if err != nil || len(values.Unchecked) != 1 || values.Unchecked[0].What != "the values in Secret s" {
		t.Errorf("got %+v, %v", values, err)
	}
}

func TestOnlyFieldsThatMatterMustHaveTheirTypes(t *testing.T) {
	release := mustRead(t, flux+"  interval: ${INTERVAL}\n  targetNamespace: web\n  persistentClient: ${KEEP}\n  upgrade:\n  install: {createNamespace: yes, disableWaitForJobs: '${JOBS}', remediation: {retries: '${N}'}}")
	if release.Name != "web-app" || release.Namespace != "web" || !release.Options.CreateNamespace || release.Options.MaxHistory != 5 {
		t.Errorf("got %+v", release)
	}
	if _, err := read(flux + "  install: {createNamespace: perhaps}"); err == nil || !strings.Contains(err.Error(), "createNamespace") {
		t.Errorf("got %v", err)
	}
}

func TestPostRenderersRunKustomize(t *testing.T) {
	release := mustRead(t, flux+"  postRenderers: [{}, {kustomize: {images: [{name: app, newTag: v2}]}}]")
	got, err := release.PostRender([]byte("apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: app}]}"))
	if err != nil || !strings.Contains(string(got), "app:v2") {
		t.Errorf("got %s, %v", got, err)
	}
}
