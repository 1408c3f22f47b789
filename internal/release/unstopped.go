package release

import (
	"fmt"
	"slices"
	"strings"

	v1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
)

// unstopped says what a stop has not freed, or gives "" if it has freed all.
func (a *attempt) unstopped(stopped *v1.Release) (string, error) {
	pods, err := a.claims.List(a.ctx, corev1.SchemeGroupVersion.WithResource("pods"))
	if err != nil {
		return "", err
	}
	hooks := sets.New[string]()
	for _, hook := range stopped.Hooks {
		hooks.Insert(hook.Kind + " " + hook.Name)
	}
	running, find := map[string]int{}, a.claims.Lookup(a.ctx)
	for _, pod := range pods {
		if volume.WorkloadOf(pod).Finished() || !find.Stays(pod) {
			continue
		}
		chain := append([]*unstructured.Unstructured{pod}, find.Owners(pod)...)
		top := chain[len(chain)-1]
		name := top.GetKind() + " " + top.GetName()
		if hooks.Has(name) || find.ReleaseOf(pod) == a.Name && !a.endsItsPods(top) {
			running[name]++
		}
	}
	var parts []string
	for name, count := range running {
		if strings.HasPrefix(name, "Pod ") {
			parts = append(parts, name+" still runs")
		} else {
			parts = append(parts, fmt.Sprintf("%s still has %s", name, report.Count(count, "pod")))
		}
	}
	for _, info := range a.build(stopped.Manifest) {
		name := kindOf(info).Kind + " " + info.Name
		if running[name] == 0 && rehearse.MayMakePods(info.Object.(*unstructured.Unstructured)) {
			parts = append(parts, name+" may have pods, or start some")
		}
	}
	if slices.Sort(parts); len(parts) == 0 {
		return "", nil
	}
	return "the stop could not free everything: " + strings.Join(parts, "; ") + ". Uninstall the instance, or remove these with a kubeconfig", nil
}

// endsItsPods is true of what the stop has switched off. A suspended CronJob lets the Jobs that it has started run on.
func (a *attempt) endsItsPods(owner *unstructured.Unstructured) bool {
	kind := a.kinds.Of(owner)
	return kind != nil && len(kind.Stop) > 0 && !kind.Deferred && !slices.ContainsFunc(kind.Stop, func(setting workload.Setting) bool {
		value, _, _ := unstructured.NestedFieldNoCopy(owner.Object, setting.Fields()...)
		return value != setting.Value
	})
}
