package check

import (
	"context"
	"fmt"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// StartsStopped is the code of the warning that an upgrade or a rollback starts a stopped release.
const StartsStopped report.Code = "upgrade/starts-stopped"

// warnOfStart goes by the marks on the workloads too, for a check that knows nothing of the server.
func (c *checker) warnOfStart(a *attempt) {
	isStopped := func(object rehearse.Object) bool {
		live := c.liveOf(object.Unstructured)
		return live != nil && stop.Of(live).Stopped() && len(stop.Of(live).InForce(live)) > 0
	}
	if c.Resume || c.history.running == nil || !c.Stopped && !slices.ContainsFunc(c.history.objects, isStopped) {
		return
	}
	verb := "upgrade"
	if c.RollbackTo > 0 {
		verb = "rollback"
	}
	a.addFindings(report.Finding{
		Code: StartsStopped, Severity: report.Warning,
		Message: fmt.Sprintf("%s is stopped, and this %s starts it", c.Release, verb),
		Notes:   []string{"its pods take their CPUs and GPUs again"},
		Help:    "if it is to stay stopped, make the change when it is needed again, or stop it afterwards",
	})
}

func (c *checker) liveOf(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	return c.snapshot.Get(manifest.GroupVersionKind().GroupKind(), c.Namespace, manifest.GetName())
}

// resume makes the deployment of a resume: the release's workloads and autoscalers as they will be, and what it creates again.
func (c *checker) resume(ctx context.Context, a *attempt) error {
	if c.RollbackTo > 0 {
		return c.resumeByRollback(a)
	}
	history := c.snapshot.History(c.Namespace, c.Release)
	var revisions []*release.Release
	for _, revision := range history {
		if stored, objects, err := open(revision); err == nil && revision.Number >= history.Deployed().Number {
			stored.Labels = revision.Record.GetLabels()
			revisions, a.release.Objects = append(revisions, stored), append(a.release.Objects, objects...)
		}
	}
	if err := c.extend(ctx, a); err != nil {
		return err
	}
	plan := rehearse.NewResumption(c.Kinds, revisions, func(manifest *unstructured.Unstructured) bool { return c.liveOf(manifest) != nil })
	if plan.Revision != nil {
		a.rendered.Values = values.Stack{}.Resolve(effectiveValues(plan.Revision), nil)
	} else if len(revisions) == len(history) {
		return fault.Conflict.Errorf("no revision of %s came as far as its workloads, so there is nothing to resume: deploy it again", c.Release)
	}
	for _, object := range a.release.Objects {
		c.secrets.Learn(object.Object)
	}
	a.release.Options.Resume = true
	a.release.Objects = slices.DeleteFunc(plan.Creatable(), func(object rehearse.Object) bool { return c.liveOf(object.Unstructured) != nil })
	a.release.Objects = append(a.release.Objects, c.resumed(plan)...)
	return nil
}

// resumed includes what a stop has not changed: a job that Kueue keeps suspended, and an autoscaler that left zero alone.
func (c *checker) resumed(plan rehearse.Resumption) (objects []rehearse.Object) {
	var kinds []schema.GroupKind
	for _, kind := range c.Kinds {
		kinds = append(kinds, kind.GroupKind())
	}
	for _, kind := range append(slices.Compact(kinds), stop.Autoscaler, stop.ScaledObject) {
		for _, live := range c.snapshot.List(kind, c.Namespace) {
			own := workload.AppliedBy(live) == c.Release && metav1.GetControllerOf(live) == nil
			if !own || !plan.Restores(live) || (volume.Workload{Unstructured: live}).Finished() {
				continue
			}
			object := rehearse.Object{Unstructured: asManifest(live)}
			stop.Restore(object.Unstructured)
			if i := slices.IndexFunc(plan.Objects, func(o rehearse.Object) bool {
				return cause.RefTo(o.Unstructured).Kind == kind && o.GetName() == live.GetName()
			}); i >= 0 {
				object.File = plan.Objects[i].File
			}
			objects = append(objects, object)
		}
	}
	return objects
}

// asManifest copies what a client may send of a live object.
func asManifest(live *unstructured.Unstructured) *unstructured.Unstructured {
	object := live.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object
}

// resumeByRollback leaves the claims as they are, since one may have grown.
func (c *checker) resumeByRollback(a *attempt) error {
	err := c.rollback(a)
	for i, object := range a.release.Objects {
		if live := c.liveOf(object.Unstructured); live != nil && volume.Is(live, volume.Claim) {
			a.release.Objects[i].Unstructured = asManifest(live)
		}
	}
	return err
}
