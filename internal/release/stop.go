package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v4/pkg/kube"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/release/running"
	"github.com/berth-sh/berth/internal/volume"
)

// switcher is the part of an attempt that changes what makes pods, and that makes no revision.
type switcher struct{ *attempt }

func (s switcher) release() *running.Release {
	return &running.Release{
		Name: s.Name, Namespace: s.Namespace, Clients: s.clients, Mapper: s.claims.Mapper, Owners: kube.NewOwnerReader(s.clients),
		Kinds: s.kinds, Revisions: s.before, Tops: s.Tops,
	}
}

// stop leaves Helm's records alone, whatever state they are in. own is nil, unless an earlier version of Berth began this stop as a revision.
func (s switcher) stop(own *v1.Release) Report {
	result := Report{Outcome: Succeeded}
	if own != nil {
		if result.Revision = own.Version; own.Info.Status.IsPending() {
			if err := s.records.markFailed(own, "The stop was finished without this revision"); err != nil {
				return Report{Outcome: Interrupted, Cause: err.Error()}
			}
		}
	}
	var err error
	if result.Warning, err = s.takePodsAway(); err != nil {
		result.Outcome, result.Cause = Failed, cmp.Or(s.abortReason(), strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if n := len(s.before); n > 0 && s.before[n-1].Info != nil {
		result.Notes = s.before[n-1].Info.Notes
	}
	return result
}

func (s switcher) takePodsAway() (warning string, _ error) {
	if err := context.Cause(s.ctx); err != nil {
		return "", err
	}
	if s.Wait.Phase == "" {
		s.report(Report{Phase: Stopping})
	}
	live := s.release()
	// What a claim that could not be protected belongs to keeps running, and all else stops.
	unprotected := s.claims.pin()
	if unprotected != nil {
		live.Spare = s.claims.endangers
	}
	stopping, err := live.Stop(s.ctx)
	if err != nil {
		return "", err
	}
	if err := s.awaitGone(func() ([]diagnose.Leaving, error) { return stopping.Leaving(s.ctx) }); err != nil {
		return "", err
	}
	if err := errors.Join(unprotected, stopping.Refusals); err != nil {
		return "", err
	}
	return joinWarnings(s.claims.unpinWarning(), stopping.Remains(s.ctx)), nil
}

// resume waits for the revision that is applied, which may be older than the latest.
func (s switcher) resume() Report {
	plan := rehearse.NewResumption(s.kinds, s.before, s.exists)
	err := context.Cause(s.ctx)
	if err == nil && s.Wait.Phase == "" {
		s.report(Report{Phase: Resuming})
		err = s.release().Resume(s.ctx, plan)
	}
	if err == nil && plan.Revision != nil {
		err = s.awaitReady(plan.Revision.Version)
	}
	switch {
	case err != nil:
		return s.withdraw(nil, Report{Outcome: Failed, Cause: cmp.Or(s.abortReason(), strings.ReplaceAll(err.Error(), "\n", "; "))})
	case plan.Revision == nil:
		return Report{Outcome: Succeeded, Warning: "Helm's records of the release cannot be read, so Berth has not waited for its workloads, nor made its bare pods again"}
	}
	return s.succeeded(Report{Notes: plan.Revision.Info.Notes, Warning: s.claims.unpinWarning()})
}

func (s switcher) exists(manifest *unstructured.Unstructured) bool {
	kind := manifest.GroupVersionKind()
	mapping, err := s.claims.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err == nil {
		_, err = s.clients.Metadata.Resource(mapping.Resource).Namespace(s.Namespace).Get(s.claims.ctx, manifest.GetName(), metav1.GetOptions{})
	}
	return err == nil
}

// start follows Helm's apply of a revision, and ends what that has left of a stop or of a withdrawal.
// Helm has replaced each object that it sent with the cluster's answer.
func (s switcher) start(objects helmkube.ResourceList, revision *v1.Release) error {
	var applied []*unstructured.Unstructured
	for _, info := range objects {
		applied = append(applied, objectOf(info))
	}
	live := s.release()
	err := errors.Join(live.Conclude(s.claims.ctx, applied, revision.Manifest), live.ResumeOtherScalers(s.claims.ctx))
	if s.Stopped {
		err = errors.Join(err, live.ResumeHooks(s.claims.ctx))
	}
	return err
}

// untouchedByStop are the objects that a resume by rollback must not apply: claims, which may have grown, and the jobs
// that Kueue keeps suspended. It has changed those, and would undo any other change of their suspension.
func (s switcher) untouchedByStop(objects helmkube.ResourceList) (helmkube.ResourceList, error) {
	dequeued, err := s.release().Dequeued(s.claims.ctx)
	if err != nil {
		return nil, err
	}
	return whereLive(objects, func(live *unstructured.Unstructured) bool {
		return volume.Is(live, volume.Claim) || dequeued.Has(live.GetUID())
	})
}

// withdraw adds to the report of a failure what was done about the pods that it left waiting. failed is nil for a resume.
func (s switcher) withdraw(failed *v1.Release, result Report) Report {
	live, began := s.release(), cmp.Or(s.Wait.Goal.Since, s.began)
	if failed != nil {
		if slices.ContainsFunc(s.before, func(other *v1.Release) bool { return other.Version > failed.Version }) {
			return result // The workloads are someone else's by now.
		}
		live.Revisions, began = append(slices.Clip(live.Revisions), failed), failed.Info.LastDeployed
	}
	if s.claims.pin() != nil {
		live.Spare = s.claims.endangers
	}
	done, err := live.Withdraw(s.claims.ctx, running.Failure{Revision: failed, Began: began, WasStopped: s.Stopped})
	if err != nil {
		done.Text = fmt.Sprintf("Berth could not look whether pods of it still wait for a node: %s", err)
	}
	result.Withdrawn = &done
	return result
}

func joinWarnings(warnings ...string) string {
	return strings.Join(slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" }), "; ")
}
