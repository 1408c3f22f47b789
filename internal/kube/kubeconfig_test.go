package kube

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const (
	clustersPart = `apiVersion: v1
kind: Config
clusters:
- name: a
  cluster: &place {server: "https://127.0.0.1:1", certificate-authority-data: Y2E=}
- name: b
  cluster: {<<: *place, tls-server-name: b}
`
	usersPart = `users:
- name: token
  user: {token: s3cret}
- name: cert
  user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}
contexts:
- name: first
  context: {cluster: a, user: token}
- name: second
  context: {cluster: b, user: cert}
current-context: first
`
	kubeconfig = clustersPart + usersPart
)

func credentialIn(text, context string) (Credential, error) {
	config, err := Load([]byte(text))
	if err != nil {
		return Credential{}, err
	}
	return CredentialOf(config, context)
}

func TestKubeconfigsAsPeopleSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(kubeconfig, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	asJSON, _ := yaml.YAMLToJSON([]byte(kubeconfig))
	want := map[string]Credential{
		"":       {Server: "https://127.0.0.1:1", CA: []byte("ca"), Token: "s3cret"},
		"second": {Server: "https://127.0.0.1:1", CA: []byte("ca"), ServerName: "b", Cert: []byte("cert"), Key: []byte("key")},
	}
	for name, text := range map[string]string{
		"plain": kubeconfig, "BOM": "\ufeff" + kubeconfig, "CRLF": crlf, "UTF-16": utf16, "JSON": string(asJSON),
		"documents": "# mine\n---\n" + clustersPart + "---\n" + usersPart + "---\n",
	} {
		for context, want := range want {
			got, err := credentialIn(text, context)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, context %q: %v\n%s", name, context, err, diff)
			}
		}
	}
}

func TestUploadsThatAreRefused(t *testing.T) {
	for want, edit := range map[string][2]string{
		"an exec plugin (aws)":              {"token: s3cret", "exec: {command: aws, apiVersion: client.authentication.k8s.io/v1}"},
		"an auth provider (oidc)":           {"token: s3cret", "auth-provider: {name: oidc}"},
		"(tokenFile)":                       {"token: s3cret", "tokenFile: token"},
		"(client-key)":                      {"token: s3cret", "token: s3cret, client-key: key.pem"},
		"(client-certificate)":              {"token: s3cret", "token: s3cret, client-certificate: cert.pem"},
		"(certificate-authority)":           {"certificate-authority-data: Y2E=", "certificate-authority: ca.pem"},
		"neither a token nor":               {"token: s3cret", ""},
		"password in its server":            {"https://", "https://me:s3cret@"},
		"no current one: choose from":       {"current-context: first", ""},
		`no context "gone"`:                 {"current-context: first", "current-context: gone"},
		`user "nobody"`:                     {"user: token}", "user: nobody}"},
		`duplicate name "token"`:            {"name: cert", "name: token"},
		"line 5 of the kubeconfig":          {"  cluster: &", "\u00a0\u00a0cluster: &"},
		"line 5 of the kubeconfig has tabs": {"  cluster: &", "\tcluster: &"},
	} {
		_, err := credentialIn(strings.Replace(kubeconfig, edit[0], edit[1], 1), "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want an error with %q and no token, got: %v", want, err)
		}
		if local := strings.HasSuffix(want, ")"); errors.Is(err, ErrLocalOnly) != local {
			t.Errorf("%s: ErrLocalOnly should be %v", want, local)
		}
	}
}

func TestLoadLocalInlinesOneContext(t *testing.T) {
	dir := t.TempDir()
	withFiles := strings.NewReplacer("token: s3cret", "tokenFile: token", "certificate-authority-data: Y2E=", "certificate-authority: ca.pem").Replace(kubeconfig)
	for name, content := range map[string]string{"config": withFiles, "token": "s3cret\n", "ca.pem": "ca"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("KUBECONFIG", filepath.Join(dir, "absent")+string(os.PathListSeparator)+filepath.Join(dir, "config"))
	config, err := LoadLocal("", "")
	if err != nil {
		t.Fatal(err)
	}
	got, err := CredentialOf(config, "")
	if diff := cmp.Diff(Credential{Server: "https://127.0.0.1:1", CA: []byte("ca"), Token: "s3cret"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if len(config.AuthInfos) != 1 {
		t.Errorf("kept %d users; the other contexts' credentials must not be uploaded", len(config.AuthInfos))
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(kubeconfig)
	f.Add("contexts:\n- name: a\nclusters:\n- null\n")
	f.Fuzz(func(t *testing.T, text string) {
		if credential, err := credentialIn(text, ""); err == nil && credential.validate() != nil {
			t.Errorf("accepted %+v", credential)
		}
	})
}
