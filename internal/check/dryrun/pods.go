package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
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
	pod, standIn := r.sendable(made.Pod)
	admitted, refusal := r.createPod(ctx, pod)
	if refusal == nil {
		return Result{Mutations: r.mutations(made.Workload, pod, admitted)}, nil
	}
	finding := report.Finding{Severity: report.Error, Object: &made.Workload}
	if standIn || made.Workload.Kind == "CronJob" {
		finding.Severity = report.Warning
	}
	if standIn {
		finding.Notes = []string{"the pod was tried without the account or class that the release has yet to create"}
	}
	if len(pod.OwnerReferences) > 0 && r.asksWho(refusal) {
		finding.Severity = report.Warning
		finding.Notes = append(finding.Notes, "the policy depends on who creates the pod, which will be a controller and not you")
	}
	result, ok := r.judgeAdmission(finding, "the pods of "+made.Workload.String(), refusal)
	if ok {
		result.Partial = standIn
		return result, nil
	}
	return Result{Partial: !overQuota(refusal)}, unanswered(refusal)
}

var aboutTheCreator = regexp.MustCompile(`(?i)\b(userInfo|authorizer|controllers|directly)\b`)

// asksWho is true of a refusal by an admission policy that reads the request's identity. Where the policies
// may not be read, the refusal's words have to tell.
func (r *run) asksWho(refusal error) bool {
	if !r.Snapshot.Knows(admissionPolicy, "") {
		return policyDenied.MatchString(refusal.Error()) && aboutTheCreator.MatchString(refusal.Error())
	}
	return slices.ContainsFunc(r.Snapshot.List(admissionPolicy, ""), func(policy *unstructured.Unstructured) bool {
		spec := fmt.Sprint(policy.Object["spec"])
		return strings.Contains(refusal.Error(), "Policy '"+policy.GetName()+"'") && (strings.Contains(spec, "userInfo") || strings.Contains(spec, "authorizer"))
	})
}

// sendable drops the references that cannot hold before the deployment, and says whether there were any.
func (r *run) sendable(made *corev1.Pod) (pod *corev1.Pod, standIn bool) {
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
		spec.ServiceAccountName, spec.DeprecatedServiceAccount, standIn = "", "", true
	}
	if name := spec.PriorityClassName; name != "" && r.lacks(snapshot.PriorityClass, "", name) {
		spec.PriorityClassName, standIn = "", true
	}
	if name := spec.RuntimeClassName; name != nil && r.lacks(runtimeClass, "", *name) {
		spec.RuntimeClassName, standIn = nil, true
	}
	return pod, standIn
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
