package diagnose

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/report"
)

const maxDriftFields = 10

// drift is how one object differs from the stored manifest.
type drift struct {
	missing bool
	fields  []string
	// setByStop are the fields that a stop has set.
	setByStop []string
	// err is why it could not be compared.
	err error
}

// assessDrift asks the cluster what applying the manifest would change, in a dry run. Only the
// cluster knows its defaults, its webhooks, and that 1000m is 1.
func (r *Release) assessDrift(ctx context.Context, a *assessment) {
	if a.Info.Status != common.StatusDeployed {
		return
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapperWithContext(memory.NewMemCacheClientWithContext(r.client.Discovery()))
	drifts := make([]drift, len(a.objects))
	var group errgroup.Group
	group.SetLimit(8)
	for i, d := range a.objects {
		if kind := d.workloadKind(); d.hook == nil && (kind == nil || !kind.Finishes) {
			group.Go(func() error {
				drifts[i] = r.compare(ctx, mapper, d, a.autoscaled(d))
				drifts[i].missing = drifts[i].missing && !a.deletedByStop(d)
				drifts[i].fields = slices.DeleteFunc(drifts[i].fields, func(path string) bool {
					return a.controllersField(d, path) || a.stopped && isWithin(path, drifts[i].setByStop)
				})
				return nil
			})
		}
	}
	_ = group.Wait() // Each object keeps its own error.
	a.reportDrift(drifts)
}

func (a *assessment) reportDrift(drifts []drift) {
	var skipped []string
	for i, d := range a.objects {
		switch drift := drifts[i]; {
		case drift.err != nil:
			// The error's own text could quote a Secret's data.
			skipped = append(skipped, fmt.Sprintf("%s (%s)", d.object, apierrors.ReasonForError(drift.err)))
		case drift.missing:
			p := problem{Finding: d.finding("run/drift", report.Warning, fmt.Sprintf("%s is in the release, but not in the cluster", d.object))}
			if p.Help = "deploy again to bring it back"; d.workloadKind() != nil {
				p.Severity = report.Error
			}
			a.add(p)
		case len(drift.fields) > 0:
			p := problem{Finding: d.finding("run/drift", report.Warning, fmt.Sprintf("%s was changed outside Helm", d.object))}
			p.Fields = drift.fields[:min(len(drift.fields), maxDriftFields)]
			p.Notes = []string{"it differs from the stored manifest in " + strings.Join(p.Fields, ", ")}
			p.Help = "put the change into the values to keep it; the next upgrade undoes it, or stops at the conflict"
			a.add(p)
		}
	}
	if len(skipped) > 0 {
		a.remarks = append(a.remarks, report.Finding{
			Code: "run/drift", Severity: report.Note, Message: "some objects were not compared with the stored manifest",
			Notes: skipped[:min(len(skipped), maxDriftFields)], Help: "comparing is a dry run, which needs the right to patch them",
		})
	}
}

func (r *Release) compare(ctx context.Context, mapper meta.RESTMapperWithContext, d declared, autoscaled bool) drift {
	kind := d.GroupVersionKind()
	mapping, err := mapper.RESTMappingWithContext(ctx, kind.GroupKind(), kind.Version)
	if err != nil {
		return drift{err: err}
	}
	var client dynamic.ResourceInterface = r.dynamic.Resource(mapping.Resource)
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		client = r.dynamic.Resource(mapping.Resource).Namespace(d.namespace)
	}
	live, err := client.Get(ctx, d.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return drift{missing: true}
	} else if err != nil {
		return drift{err: err}
	}
	applied, err := client.Apply(ctx, d.GetName(), wanted(d, live, autoscaled), metav1.ApplyOptions{DryRun: []string{metav1.DryRunAll}, Force: true, FieldManager: "berth-diagnose"})
	if err != nil {
		return drift{err: err}
	}
	return drift{fields: differences("", settings(live), settings(applied)), setByStop: setByStop(live)}
}

func wanted(d declared, live *unstructured.Unstructured, autoscaled bool) *unstructured.Unstructured {
	object := d.DeepCopy()
	object.SetNamespace(live.GetNamespace())
	// Helm overwrites this label on the way.
	unstructured.RemoveNestedField(object.Object, "metadata", "labels", "app.kubernetes.io/managed-by")
	// In an isolated namespace the live policy was narrowed on its way in.
	if narrowed := object.DeepCopy(); d.is("NetworkPolicy") && len(grant.Narrow(narrowed.Object)) > 0 && len(grant.Narrow(live.DeepCopy().Object)) == 0 {
		object = narrowed
	}
	if autoscaled {
		unstructured.RemoveNestedField(object.Object, "spec", "replicas")
	}
	return object
}

// settings leaves out what changes with no one's doing.
func settings(object *unstructured.Unstructured) map[string]any {
	kept := maps.Clone(object.Object)
	delete(kept, "status")
	annotations := map[string]any{}
	for key, value := range object.GetAnnotations() {
		if key != deploymentutil.RevisionAnnotation && !strings.HasPrefix(key, "deprecated.daemonset.") {
			annotations[key] = value
		}
	}
	labels, _, _ := unstructured.NestedMap(object.Object, "metadata", "labels")
	kept["metadata"] = map[string]any{"labels": labels, "annotations": annotations}
	return kept
}

func (o *observation) autoscaled(d declared) bool {
	return slices.ContainsFunc(o.objects, func(scaler declared) bool {
		name, _, _ := unstructured.NestedString(scaler.Object, "spec", "scaleTargetRef", "name")
		return name == d.GetName() && scaler.namespace == d.namespace
	})
}

var (
	kueuesFields         = regexp.MustCompile(`\.suspend$|\.template\.(metadata|spec\.(nodeSelector|tolerations|schedulingGates))`)
	rayAutoscalersFields = regexp.MustCompile(`^spec\.workerGroupSpecs\[\d+\]\.(replicas|scaleStrategy)`)
)

// controllersField is true of a field that Kueue sets when it admits a custom resource, or Ray's autoscaler at any time.
func (o *observation) controllersField(d declared, path string) bool {
	queued := slices.ContainsFunc(o.workloads, func(w *workload) bool { return w.object == d.object && !w.builtIn() && w.queue != "" })
	autoscaled, _, _ := unstructured.NestedBool(d.Object, "spec", "enableInTreeAutoscaling")
	return queued && kueuesFields.MatchString(path) || autoscaled && rayAutoscalersFields.MatchString(path)
}

// differences are paths only: the values may be a Secret's.
func differences(path string, a, b any) (paths []string) {
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	switch {
	// An operator that writes a resource back adds an empty map for each struct that it lacked.
	case (isMapA || a == nil) && (isMapB || b == nil):
		keys := slices.AppendSeq(slices.Collect(maps.Keys(mapA)), maps.Keys(mapB))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			paths = append(paths, differences(childPath(path, key), mapA[key], mapB[key])...)
		}
	case len(listA) > 0 && len(listA) == len(listB):
		for i := range listA {
			paths = append(paths, differences(fmt.Sprintf("%s[%d]", path, i), listA[i], listB[i])...)
		}
	case !reflect.DeepEqual(a, b) && !sameQuantity(path, a, b):
		paths = []string{path}
	}
	return paths
}

var quantityField = regexp.MustCompile(`\.((requests|limits|overhead)[.\[].*|sizeLimit)$`)

// sameQuantity is for custom resources, in which the API server keeps 4 apart from "4". An operator's webhook may write either.
func sameQuantity(path string, a, b any) bool {
	if !quantityField.MatchString(path) {
		return false
	}
	first, errFirst := resource.ParseQuantity(fmt.Sprint(a))
	second, errSecond := resource.ParseQuantity(fmt.Sprint(b))
	return errFirst == nil && errSecond == nil && first.Equal(second)
}

func childPath(path, key string) string {
	if strings.ContainsAny(key, "./") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
