package helmflags_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v4/pkg/cli"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/helmflags"
)

const (
	head     = "apiVersion: v1\nkind: Config\n"
	clusters = "clusters:\n  - name: &name one\n    cluster: {server: 'https://127.0.0.1:1'}\n"
	contexts = "current-context: one\ncontexts:\n  - name: one\n    context: {cluster: one, user: me, namespace: team}\nusers: [{name: me, user: {token: abc}}]\n"
	whole    = head + clusters + contexts
)

func settingsFor(t *testing.T, text string) *cli.EnvSettings {
	t.Setenv("HELM_NAMESPACE", "")
	settings := cli.New()
	settings.KubeConfig = filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(settings.KubeConfig, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestKubeconfigsAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(whole, "\n", "\r\n"))
	json, _ := yaml.YAMLToJSON([]byte(whole))
	for name, test := range map[string]struct{ text, warning string }{
		"plain":             {whole, ""},
		"BOM and CRLF":      {"\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"), ""},
		"UTF-16":            {utf16, ""},
		"JSON":              {string(json), ""},
		"anchors":           {strings.Replace(whole, "cluster: one", "cluster: *name", 1), ""},
		"several documents": {head + clusters + "---\n" + head + contexts, "would read only a part of"},
	} {
		t.Run(name, func(t *testing.T) {
			var warnings strings.Builder
			settings := settingsFor(t, test.text)
			config, err := helmflags.RESTConfig(settings, &warnings)
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(config.Host, " ", config.BearerToken, " ", settings.Namespace()); got != "https://127.0.0.1:1 abc team" {
				t.Errorf("read as %s", got)
			}
			if (warnings.Len() == 0) != (test.warning == "") || !strings.Contains(warnings.String(), test.warning) {
				t.Errorf("warnings: %q, want %q", warnings.String(), test.warning)
			}
		})
	}
}

func TestABadIndentInAKubeconfigNamesItsLine(t *testing.T) {
	for _, indent := range []string{"\t", "\u00a0\u00a0\u00a0\u00a0"} {
		_, err := helmflags.RESTConfig(settingsFor(t, strings.Replace(whole, "    cluster:", indent+"cluster:", 1)), io.Discard)
		if err == nil || !strings.Contains(err.Error(), "line 5") {
			t.Errorf("%q: %v", indent, err)
		}
	}
}
