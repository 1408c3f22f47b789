package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

var (
	runtimeClass    = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	admissionPolicy = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy"}
)

// Pods sends one pod of each workload. They meet today's quota, with no credit for the pods that they
// replace, so only what policies and webhooks say is taken from the answers.
func (c *Cluster) Pods(ctx context.Context, plan Plan, pods []rehearse.Pod) (Result, error) {
	return each(ctx, pods, (&run{Plan: plan, client: c.client}).pod)
}

func (r *run) pod(ctx context.Context, made rehearse.Pod) (Result, error) {
	pod, dropped := r.sendable(made.Pod)
	admitted, refusal := r.createPod(ctx, pod)
	ownerless := missesOwner(pod, refusal)
	if ownerless {
		pod.OwnerReferences = nil
		admitted, refusal = r.createPod(ctx, pod)
	}
	if refusal == nil {
		return Result{Mutations: r.mutations(made.Origin, pod, admitted)}, nil
	}
	finding, subject := report.Finding{Severity: report.Error, Object: &made.Workload}, "the pods of "+made.Workload.String()
	if made.Workload.Kind == "CronJob" {
		finding.Severity = report.Warning
	}
	byCreator := len(pod.OwnerReferences) > 0 && r.asksWho(refusal)
	if byCreator {
		finding.Severity = report.Warning
		finding.Notes = []string{"the policy depends on who creates the pod, which will be a controller and not you"}
	}
	result, err := r.judgePod(finding, subject, pod.Namespace, refusal)
	// The steps of admission after that policy have not seen the pod.
	result.Partial = result.Partial || byCreator
	if len(result.Findings) > 0 && ownerless {
		return doubted(result.Findings[0], subject, "the pod was sent without its owner, which a webhook looks for and which does not exist yet"), nil
	}
	if len(result.Findings) > 0 && r.restsOnStandIn(ctx, pod, dropped, refusal) {
		return doubted(result.Findings[0], subject, "the pod was sent without the ServiceAccount or class that the release has yet to create"), nil
	}
	return result, err
}

// missesOwner is true of a refusal by a webhook that looks up a pod's owner, as Kueue's does for every pod.
func missesOwner(pod *corev1.Pod, refusal error) bool {
	return refusal != nil && len(pod.OwnerReferences) > 0 && webhookDenied.MatchString(refusal.Error()) &&
		strings.Contains(refusal.Error(), fmt.Sprintf("%q not found", pod.OwnerReferences[0].Name))
}

func (r *run) judgePod(finding report.Finding, subject, namespace string, refusal error) (Result, error) {
	if result, ok := r.judgeAdmission(finding, subject, refusal); ok {
		return result, nil
	}
	switch {
	case r.overQuota(namespace, refusal):
		return Result{}, nil
	case isUnauthorized(refusal), r.comesLater(refusal):
		return Result{Partial: true}, nil
	}
	return unrecognised(finding, subject, refusal), unanswered(refusal)
}

var aboutTheCreator = regexp.MustCompile(`(?i)\b(userInfo|authorizer|controllers|directly)\b`)

// asksWho is true of a refusal by an admission policy that reads the request's identity. Where the policies
// may not be read, the refusal's words have to tell.
func (r *run) asksWho(refusal error) bool {
	if !r.Snapshot.Knows(admissionPolicy, "") {
		return policyDenied.MatchString(refusal.Error()) && aboutTheCreator.MatchString(refusal.Error())
	}
	spec := r.refusingPolicy(refusal)
	return strings.Contains(spec, "userInfo") || strings.Contains(spec, "authorizer")
}

// refusingPolicy is the text of the admission policy behind a refusal, or "" if there is none or it may not be read.
func (r *run) refusingPolicy(refusal error) string {
	for _, policy := range r.Snapshot.List(admissionPolicy, "") {
		if strings.Contains(refusal.Error(), "Policy '"+policy.GetName()+"'") {
			return fmt.Sprint(policy.Object["spec"])
		}
	}
	return ""
}

// sendable drops the references that cannot hold before the deployment, and returns their kinds.
func (r *run) sendable(made *corev1.Pod) (pod *corev1.Pod, dropped []schema.GroupKind) {
	pod = made.DeepCopy()
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	pod.ObjectMeta = metav1.ObjectMeta{
		GenerateName: cmp.Or(pod.GenerateName, pod.Name+"-"),
		Namespace:    cmp.Or(pod.Namespace, r.Namespace),
		Labels:       pod.Labels,
		Annotations:  pod.Annotations,
	}
	// Policies tell a controller's pods from bare ones by this. Blocking the owner's deletion would need a right.
	if owner := metav1.GetControllerOf(made); owner != nil {
		owner.UID, owner.BlockOwnerDeletion = cmp.Or(owner.UID, "unknown"), nil
		pod.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	spec := &pod.Spec
	if name := spec.ServiceAccountName; name != "" && r.lacks(snapshot.ServiceAccount, pod.Namespace, name) {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount, dropped = "", "", append(dropped, snapshot.ServiceAccount)
	}
	if name := spec.PriorityClassName; name != "" && r.lacks(snapshot.PriorityClass, "", name) {
		spec.PriorityClassName, dropped = "", append(dropped, snapshot.PriorityClass)
	}
	if name := spec.RuntimeClassName; name != nil && r.lacks(runtimeClass, "", *name) {
		spec.RuntimeClassName, dropped = nil, append(dropped, runtimeClass)
	}
	return pod, dropped
}

func (r *run) createPod(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return nil, err
	}
	pods := r.client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(pod.Namespace)
	admitted, err := pods.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{DryRun: dry, FieldValidation: "Ignore"})
	if err != nil {
		return nil, err
	}
	return snapshot.As[corev1.Pod](admitted)
}
