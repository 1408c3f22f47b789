package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/admit"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

const presetSchema = `{
  "required": ["model"],
  "properties": {
    "model": {"type": "string", "minLength": 1},
    "replicas": {"type": "integer", "minimum": 1},
    "auth": {"type": "object", "required": ["user", "password"], "additionalProperties": false, "properties": {"user": {}, "password": {"type": "string"}}},
    "env": {"minItems": 1, "items": {"required": ["name"]}},
    "dependencies": {"type": "boolean"},
    "cache": {"anyOf": [{"type": "null"}, {"required": ["size"], "properties": {"ttl": {"type": "integer"}}}]}
  },
  "if": {"properties": {"mode": {"const": "single"}}},
  "then": {"properties": {"replicas": {"$ref": "#/$defs/few"}}},
  "$defs": {"few": {"maximum": 2}}
}`

// presetRepository has app 2.0.0 with that schema and a subchart, app 1.0.0 with neither, and a chart that does not load.
func presetRepository(t *testing.T) *httptest.Server {
	const template = `{{ required "name a model" .Values.model }} {{ .Values.replicas }} {{ .Values.mode }} {{ toYaml .Values.auth }} {{ toYaml .Values.env }} {{ toYaml .Values.cache }}
{{ if .Values.model }}{{ .Values.undeclared }}{{ end }}`
	files := map[string][]byte{
		"/index.yaml": []byte(`{"apiVersion": "v1", "entries": {"broken": [{"version": "1.0.0", "urls": ["broken"]}],
			"app": [{"version": "2.0.0", "urls": ["new"]}, {"version": "1.0.0", "urls": ["old"]}]}}`),
		"/broken": servertest.Pack(t, map[string]string{"Chart.yaml": "[]"}),
		"/old":    servertest.Pack(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/a.yaml": template}),
		"/new": servertest.Pack(t, map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: app, version: 2.0.0}", "values.yaml": "model: ''\nreplicas: 1\nmode: single", "values.schema.json": presetSchema, "templates/a.yaml": template,
			"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/templates/a.yaml": "{{ .Values.port }}",
			"charts/db/values.schema.json": `{"properties": {"port": {"type": "integer"}}}`,
		}),
	}
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(files[r.URL.Path]) }))
	t.Cleanup(repository.Close)
	return repository
}

func TestAPresetIsCheckedAgainstItsChart(t *testing.T) {
	admin, repository := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t))).Admin, presetRepository(t)
	admin.Do("POST /registries", object{"name": "r", "url": repository.URL}).Want(http.StatusCreated)
	put := func(query, values string) servertest.Response {
		return admin.Do("PUT /presets/p?chart="+query, object{"valuesYaml": values})
	}

	for values, want := range map[string]string{
		"replicas: many":    "replicas does not fit",
		"replicas: 0":       "replicas does not fit",
		"auth: {usr: ada}":  "auth does not fit",
		"auth: [ada]":       "auth does not fit",
		"env: [{value: x}]": "env[0] does not fit",
		"cache: {ttl: x}":   "cache does not fit",
		"db: {port: x}":     "db.port does not fit",
		"dependencies: x":   "dependencies does not fit",
		"db: true":          "db must be a map",
		"replicas: [":       "the values document cannot be read at line 1",
		"a: {{ x }}":        "needs quotes",
	} {
		put("r/app", values).Want(http.StatusUnprocessableEntity, want)
	}
	put("r/app", "replicas: [").Want(http.StatusUnprocessableEntity, `"location":"body.valuesYaml"`)
	put("r/typo", "").Want(http.StatusNotFound, "has no chart")
	admin.Do("GET /presets?chart=r/app", nil).Want(http.StatusOK, `"items":[]`)

	for values, want := range map[string]string{
		"":                          "",
		"model: ''":                 "",
		"auth: {user: ada}":         "",
		"cache: {ttl: 5}":           "",
		"undeclared: x":             "",
		"db: {port: 1}":             "",
		"{replicas: 3, mode: many}": "",
		"env: []":                   "warning values/schema env:1",
		"replicas: 3":               "warning values/schema replicas:1",
		"auth:\n  password:":        "warning values/schema auth.password:2",
		"mode: x\nreplica: 2":       "warning values/unread replica:2",
	} {
		var saved admit.SavedPreset
		put("r/app", values).Want(http.StatusOK).Into(&saved)
		var got []string
		for _, f := range saved.Findings {
			got = append(got, fmt.Sprintf("%s %s %s:%d", f.Severity, f.Code, f.Values[0].Path, f.Values[0].Line))
		}
		if strings.Join(got, ", ") != want || saved.CheckedVersion != "2.0.0" || saved.ValuesYAML != values {
			t.Errorf("%q: got %+v, want %q", values, saved, want)
		}
	}

	put("r/broken", "a: 1").Want(http.StatusOK, `"unchecked":"r/broken 1.0.0: the chart cannot be loaded`)
	put("r/app&version=1.0.0", "replicas: many").Want(http.StatusOK, `"checkedVersion":"1.0.0"`)
	put("r/app", "replicas: many").Want(http.StatusOK, "replicas does not fit")

	repository.Close()
	put("r/app", "replicas: 2").Want(http.StatusBadGateway, "the preset was not saved", "connection refused")
	put("r/app", "replicas: many").Want(http.StatusOK, `"unchecked":"registry r`)
	admin.Do("GET /charts?withPresets=true&registry=r&search=app", nil).Want(http.StatusOK, `"items":[{"name":"app","chart":"r/app","version":""}]`)
	admin.Do("GET /charts?withPresets=true", nil).Want(http.StatusOK, `"r/app"`, `"r/broken"`)
	admin.Do("GET /charts?withPresets=true&registry=other", nil).Want(http.StatusOK, `"items":[]`)
}
