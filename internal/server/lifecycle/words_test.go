package lifecycle

import (
	"net/http"
	"testing"

	"github.com/berth-sh/berth/internal/server/servertest"
)

// The client fails the test on any of Go's words in these answers.
func TestAChartsFaultsAreToldInWords(t *testing.T) {
	w := onSQLite(t)
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, "
	chart := servertest.Archive(t, 1, "{{ tpl .Values.template . }}")
	for template, want := range map[string]string{
		"{{ .Values.image.tag }}":              "what should hold tag is not set",
		"{{ .Values.map.a.b }}":                "is not a map",
		"{{ upper .Values.map }}":              "found a map where a string is needed",
		"{{ if eq .Values.map.a 1 }}{{ end }}": "incompatible types",
		"{{ range .Values.text }}{{ end }}":    "can't iterate",
		"{{ hasKey .Values.text \"a\" }}":      "found a string where a map is needed",
		"{{ first .Values.map }}":              "cannot be rendered",
		"[a, b]":                               "invalid YAML",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {a: 1}}}": `"verdict":"fails"`,
		configMap + "data: {a: 1}}":      `"verdict":"fails"`,
		configMap + "data: [a]}":         `"verdict":"fails"`,
		configMap + "data: {{`{{`}}a}}}": "needs quotes",
	} {
		values := object{"template": template, "map": object{"a": 1}, "text": "a"}
		w.Do("POST /checks", object{"name": "a", "chartArchive": chart, "values": values}).Want(http.StatusOK, want)
	}
}
