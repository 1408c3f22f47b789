package isolation

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/instance"
)

// Fleet CVE-2026-41050.
func TestLookupSeesOnlyWhatTheTenantMay(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.cluster.Apply(t, s.neighbour.Name, `{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {a: the-neighbours}}`)
	s.neighbour.Do("PUT /bindings/sandbox/secrets/theirs", object{"data": object{"the-neighbours": "a"}}).Want(http.StatusOK)
	for name, arguments := range map[string]string{
		"secret": `"v1" "Secret" "NEIGHBOUR" "theirs"`, "config": `"v1" "ConfigMap" "NEIGHBOUR" ""`, "nodes": `"v1" "Node" "" ""`, "namespaces": `"v1" "Namespace" "" ""`,
	} {
		t.Run(name, func(t *testing.T) {
			request := s.publish(t, name, files{"templates/a.yaml": `{{ with lookup ` + arguments + ` }}{{ fail (print "LEAK" "ED " .) }}{{ end }}`})
			s.in(t).Do("POST /checks", request).Want(http.StatusOK).Without("LEAKED", "the-neighbours")
			if cause := s.force(t, request); strings.Contains(cause, "LEAKED") || !strings.Contains(cause, "forbidden") {
				t.Errorf("the lookup should be forbidden: %s", cause)
			}
		})
	}
}

// Helm CVE-2023-25165.
func TestTemplatesResolveNoNames(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	request := s.publish(t, "dns", files{"templates/a.yaml": `{{ if getHostByName "localhost" }}{{ fail "resolved" }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: rendered}}`})
	s.owner.Do("POST /instances", request).Want(http.StatusAccepted)
	s.owner.Await("dns", instance.Deployed)
	if _, err := s.cluster.Client.CoreV1().ConfigMaps(s.owner.Name).Get(t.Context(), "rendered", metav1.GetOptions{}); err != nil {
		t.Error(err)
	}
}

func TestASchemaReadsNoFileAndCallsNoAddress(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	file := filepath.Join(t.TempDir(), "private.json")
	if err := os.WriteFile(file, []byte(`{"const": "on the server's disk"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	refer := func(address string) string { return fmt.Sprintf(`{"$ref": %q}`, address) }
	for name, chart := range map[string]files{
		"file":     {"values.schema.json": refer("file://" + filepath.ToSlash(file))},
		"url":      {"values.schema.json": refer(bystander(t))},
		"meta":     {"values.schema.json": fmt.Sprintf(`{"$schema": %q}`, bystander(t))},
		"subchart": {"charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0", "charts/sub/values.schema.json": refer(bystander(t))},
	} {
		t.Run(name, func(t *testing.T) {
			request := s.publish(t, name, chart)
			s.in(t).Do("POST /checks", request).Want(http.StatusOK, `"verdict":"fails"`).Without("server's disk")
			// Reading the file would fail the values, so success shows that an override skips the schema.
			if cause := s.force(t, request); cause != "" {
				t.Errorf("the schema should go unread: %s", cause)
			}
		})
	}
}

// Helm CVE-2025-32386, -32387 and -55199, and paths that climb.
func TestArchivesAndSchemasHarmNoServer(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	target := filepath.Join(t.TempDir(), "escaped")
	bomb, filler := files{}, string(make([]byte, 4<<20))
	for i := range 26 {
		bomb[fmt.Sprint("filler", i)] = filler
	}
	for name, chart := range map[string]files{
		"climbs":       {strings.Repeat("../", 20) + target[1:]: "x"},
		"absolute":     {target: "x"},
		"bomb":         bomb,
		"deep-schema":  {"values.schema.json": strings.Repeat(`{"not":`, 200_000) + "{}" + strings.Repeat("}", 200_000)},
		"round-schema": {"values.schema.json": `{"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			request := s.publish(t, name, chart)
			s.in(t).Do("POST /checks", request).Want(http.StatusOK, `"verdict":"fails"`).Without("goroutine ")
			s.force(t, request)
		})
	}
	if _, err := os.Stat(target); !os.IsNotExist(err) {
		t.Errorf("an archive wrote outside itself: %v", err)
	}
	s.neighbour.Install("unharmed", nil).Want(http.StatusAccepted)
}

// Fleet CVE-2026-44936.
func TestATenantCannotMakeTheServerCallAnAddress(t *testing.T) {
	t.Parallel()
	s, address := newScene(t), bystander(t)
	for _, chart := range []string{address + "/app.tgz", strings.Replace(address, "http", "oci", 1) + "/app", "hostile/" + address, "charts/../app"} {
		s.owner.Do("POST /instances", object{"name": "app", "chart": chart, "override": true}).Want(http.StatusUnprocessableEntity, "a registry's name")
	}
	s.owner.Client.Do("POST /registries", object{"name": "mine", "url": address}).Want(http.StatusForbidden)
	s.force(t, s.publish(t, "depends", files{"Chart.yaml": fmt.Sprintf("dependencies: [{name: sub, version: 1.0.0, repository: %q}]", address)}))
}

// Flux CVE-2022-24817.
func TestAnUploadedKubeconfigRunsNothing(t *testing.T) {
	t.Parallel()
	s, marker := newScene(t), filepath.Join(t.TempDir(), "ran")
	kubeconfig, _ := json.Marshal(object{
		"clusters": []object{{"name": "c", "cluster": object{"server": s.cluster.Config.Host, "insecure-skip-tls-verify": true}}},
		"users":    []object{{"name": "u", "user": object{"exec": object{"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": []string{marker}, "interactiveMode": "Never"}}}},
		"contexts": []object{{"name": "x", "context": object{"cluster": "c", "user": "u"}}},
	})
	upload := object{"kubeconfig": string(kubeconfig)}
	s.Admin.Do("POST /kubeconfigs/contexts", upload).Want(http.StatusOK, "exec plugin")
	s.Admin.Do("POST /kubeconfigs/test", upload).Want(http.StatusUnprocessableEntity, "exec plugin")
	s.Admin.Do("PATCH /clusters/sandbox", upload).Want(http.StatusUnprocessableEntity, "exec plugin")
	upload["name"] = "other"
	s.Admin.Do("POST /clusters", upload).Want(http.StatusUnprocessableEntity, "berth cluster add")
	if _, err := os.Stat(marker); !os.IsNotExist(err) {
		t.Errorf("the plugin ran: %v", err)
	}
}

func TestHostileTemplatesHoldUpNoNeighbour(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	var hostile sync.WaitGroup
	for name, test := range map[string]struct{ template, code string }{
		"loop":      {"{{ range 9000000000000 }}{{ end }}", "template/limit"},
		"string":    {`{{ repeat 4000000000 "x" }}`, "template/limit"},
		"recursion": {"{{ tpl .Values.again . }}", "template/recursion"},
		"cycle":     {"{{ merge .Values.app $ }}", "template/cycle"},
	} {
		request := s.publish(t, name, files{"values.yaml": "app: {a: 1}\nagain: '{{ tpl .Values.again . }}'", "templates/a.yaml": test.template})
		hostile.Go(func() {
			t.Run(name, func(t *testing.T) {
				answer := s.in(t).Do("POST /checks", request)
				if name == "loop" && answer.Status == http.StatusServiceUnavailable {
					// Other tests left the render too little of a processor to tell a slow chart from a busy machine.
					answer.Want(http.StatusServiceUnavailable, "too busy to render")
					return
				}
				answer.Want(http.StatusOK, test.code, "templates/a.yaml").Without("goroutine ")
				if name == "loop" {
					return // Overriding it would only spend the time limit twice more.
				}
				if cause := s.force(t, request); cause == "" || strings.Contains(cause, "goroutine ") {
					t.Errorf("the override should fail, with a cause fit to show: %.500s", cause)
				}
			})
		})
	}
	defer hostile.Wait()
	s.neighbour.Install("unharmed", nil).Want(http.StatusAccepted)
	s.neighbour.Await("unharmed", instance.Deployed)
}
