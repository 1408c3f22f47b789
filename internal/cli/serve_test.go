package cli

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// startServe runs berth serve, and returns the words of its greeting and a function that stops it.
func startServe(t *testing.T, args ...string) (greeting []string, stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	said, out := io.Pipe()
	command := serveCommand()
	command.SetArgs(append([]string{"--listen=127.0.0.1:0"}, args...))
	command.SetOut(out)
	command.SetErr(io.Discard)
	command.SilenceUsage = true
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(command.ExecuteContext(ctx), out.Close()) }()
	text := make([]byte, 1024)
	n, _ := said.Read(text)
	return strings.Fields(string(text[:n])), func() error {
		cancel()
		return <-ended
	}
}

func signInStatus(t *testing.T, client *http.Client, url, password string) int {
	t.Helper()
	answer, err := client.Post(url+"/api/v1/auth/login", "application/json", strings.NewReader(fmt.Sprintf(`{"username":"admin","password":%q}`, password)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = answer.Body.Close() }()
	if strings.HasPrefix(url, "https") && !answer.Cookies()[0].Secure {
		t.Error("the cookie could be sent without TLS")
	}
	return answer.StatusCode
}

func TestServePrintsAPasswordOnceAndKeepsItsData(t *testing.T) {
	t.Setenv("BERTH_DATA", filepath.Join(t.TempDir(), "new", "folder"))
	t.Setenv("BERTH_LISTEN", "the flag wins")
	t.Setenv("BERTH_ADMIN_PASSWORD", "")
	first, stop := startServe(t)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BERTH_ADMIN_PASSWORD", "only for the first start")
	second, stop := startServe(t)
	if len(second) != 5 || signInStatus(t, http.DefaultClient, second[4], first[len(first)-1]) != http.StatusOK {
		t.Errorf("first %q, then %q", first, second)
	}
	if err := stop(); err != nil {
		t.Fatal(err)
	}
}

func TestServeOffersTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	folder := t.TempDir()
	file := filepath.Join(folder, "pair.pem")
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(file, pair, 0o600)); err != nil {
		t.Fatal(err)
	}
	greeting, stop := startServe(t, "--data", folder, "--tls-cert", file, "--tls-key", file, "--admin-password=secret")
	if status := signInStatus(t, lender.Client(), greeting[4], "secret"); status != http.StatusOK || !strings.HasPrefix(greeting[4], "https://") {
		t.Errorf("status %d from %s", status, greeting[4])
	}
	if err := stop(); err != nil {
		t.Fatal(err)
	}
}

func TestServeNamesTheSettingThatIsWrong(t *testing.T) {
	for variable, want := range map[string]string{
		"BERTH_LEASE=soon":               "BERTH_LEASE",
		"BERTH_MEMORY=2":                 "--memory",
		"BERTH_OIDC_MAX_ABSENCE=0s":      "--oidc-max-absence",
		"BERTH_WORKERS=0":                "--workers",
		"BERTH_LOG_FORMAT=xml":           "--log-format",
		"BERTH_TLS_CERT=cert.pem":        "--tls-key",
		"BERTH_TRUSTED_PROXIES=ingress":  "--trusted-proxies",
		"BERTH_DATABASE_URL=berth.db":    "postgres://",
		"BERTH_ENCRYPTION_KEY=too short": "32 bytes",
	} {
		t.Run(variable, func(t *testing.T) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
			_, stop := startServe(t, "--data", t.TempDir())
			if err := stop(); err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v, want %q", err, want)
			}
		})
	}
}
