package berth_test

import (
	"database/sql"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	helmkube "helm.sh/helm/v4/pkg/kube"
	"k8s.io/apiserver/pkg/util/feature"
	clientfeatures "k8s.io/client-go/features"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/capabilities"
	schedulermetrics "k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/berth-sh/berth"
)

func TestGlobalsAreAsDocumented(t *testing.T) {
	release := berth.Release{Name: "chat", Namespace: "team", Chart: "charts/vllm-serve"}
	if _, err := berth.Check(t.Context(), release, berth.Cluster{Snapshot: []byte(cluster)}); err != nil {
		t.Fatal(err)
	}
	doc, err := os.ReadFile("doc.go")
	if err != nil {
		t.Fatal(err)
	}
	for words, holds := range map[string]bool{
		"DefaultFeatureGate of":   feature.DefaultFeatureGate != featuregate.FeatureGate(feature.DefaultMutableFeatureGate),
		"At other times":          gatesAgree(),
		"AllowPrivileged":         capabilities.Get().AllowPrivileged,
		"apiregistration.k8s.io":  legacyscheme.Scheme.IsGroupRegistered("apiregistration.k8s.io"),
		"scheduler/metrics":       schedulermetrics.PluginEvaluationTotal != nil,
		"does not register them":  !hasMetric(t, "scheduler_"),
		"client-go/features":      slices.ContainsFunc(feature.DefaultMutableFeatureGate.KnownFeatures(), isClientGate),
		"kubernetes/scheme":       clientscheme.Scheme.IsGroupRegistered("apiextensions.k8s.io"),
		"legacyregistry":          hasMetric(t, "apiserver_"),
		"/debug/vars":             served("/debug/vars") && served("/debug/requests") && served("/debug/events") && !served("/debug/pprof/"),
		"a driver named postgres": slices.Equal(sql.Drivers(), []string{"postgres"}),
		"Your flags":              onlyTestFlags(),
		"klog's settings":         klog.V(0).Enabled() && !klog.V(1).Enabled(),
		"ManagedFieldsManager":    helmkube.ManagedFieldsManager == "",
	} {
		if !holds || !strings.Contains(string(doc), words) {
			t.Errorf("what doc.go says with the words %q is missing, or no longer true", words)
		}
	}
}

// Only code that runs on import can change a global on import, so a new init function must be looked at.
func TestNoOtherFileRunsOnImport(t *testing.T) {
	const ownFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", ownFiles, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	runsOnImport := regexp.MustCompile(`(?m)^(func init\(\)|var _ = )`)
	var got []string
	for file := range strings.Lines(string(listed)) {
		file = strings.TrimSpace(file)
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if runsOnImport.Match(text) {
			got = append(got, filepath.Base(file))
		}
	}
	slices.Sort(got)
	if want := []string{"berth.go", "gates.go", "mergeschema.go", "scheme.go"}; !slices.Equal(got, want) {
		t.Errorf("%v run on import, and doc.go describes %v", got, want)
	}
}

func gatesAgree() bool {
	for name := range feature.DefaultMutableFeatureGate.GetAll() {
		if feature.DefaultFeatureGate.Enabled(name) != feature.DefaultMutableFeatureGate.Enabled(name) {
			return false
		}
	}
	return true
}

func isClientGate(known string) bool {
	return strings.HasPrefix(known, string(clientfeatures.WatchListClient)+"=")
}

func hasMetric(t *testing.T, prefix string) bool {
	families, err := legacyregistry.DefaultGatherer.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), prefix) {
			return true
		}
	}
	return false
}

func served(path string) bool {
	_, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, path, nil))
	return pattern != ""
}

func onlyTestFlags() bool {
	only := true
	flag.VisitAll(func(f *flag.Flag) { only = only && strings.HasPrefix(f.Name, "test.") })
	return only
}
