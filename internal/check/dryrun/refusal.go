package dryrun

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// The API server marks these refusals by their wording alone.
var (
	webhookDenied = regexp.MustCompile(`(?s)admission webhook "([^"]+)" denied the request:? ?(.*)`)
	webhookMute   = regexp.MustCompile(`failed calling webhook "([^"]+)"|admission webhook "([^"]+)" does not support dry run`)
	policyDenied  = regexp.MustCompile(`(?s)(ValidatingAdmissionPolicy '[^']+'|PodSecurity "[^"]+")(?: with binding '[^']+')?(?: denied request)?: (.*)`)
	escalation    = regexp.MustCompile(`(?s)attempting to grant RBAC permissions not currently held:\s*(.*)`)
)

// judgeAdmission reads the refusals that objects and pods share. It reports false for any other.
func (r *run) judgeAdmission(finding report.Finding, subject string, refusal error) (Result, bool) {
	text := refusal.Error()
	if parts := webhookDenied.FindStringSubmatch(text); parts != nil {
		finding.Code = "security/webhook-denied"
		finding.Message = fmt.Sprintf("admission webhook %s refuses %s", parts[1], subject)
		finding.Notes = append(finding.Notes, strings.TrimSpace(parts[2]))
		finding.Help = "change what the webhook objects to, or ask the cluster's admins for an exception"
		return found(finding), true
	}
	if parts := policyDenied.FindStringSubmatch(text); parts != nil {
		finding.Code = "security/cluster-denied"
		finding.Message = fmt.Sprintf("%s refuses %s", parts[1], subject)
		finding.Notes = append(finding.Notes, parts[2])
		finding.Help = "change what the policy objects to, or ask the cluster's admins for an exception"
		if slices.ContainsFunc(r.Objects, r.changesPolicy) {
			finding.Severity, finding.Notes = report.Warning, append(finding.Notes, "that is today's rule, and the deployment may change it first")
		}
		return found(finding), true
	}
	if parts := webhookMute.FindStringSubmatch(text); parts != nil {
		return Result{Unchecked: []report.Unchecked{{What: "admission webhook " + parts[1] + parts[2], Why: text}}}, true
	}
	return Result{}, false
}

// changesPolicy is true of a policy, a binding or a Namespace, with its labels, that the deployment writes over.
func (r *run) changesPolicy(object rehearse.Object) bool {
	kind := object.GroupVersionKind().GroupKind()
	return (kind == snapshot.Namespace || strings.HasPrefix(kind.Kind, admissionPolicy.Kind)) && r.exists(kind, "", object.GetName())
}

// judgeObject takes from a refusal only what would hold in the real deployment. Quota, for one, does
// not: a dry run gets no credit for what the deployment removes first.
func (r *run) judgeObject(t target, refusal error) (Result, error) {
	finding := r.about(t)
	if refusal == nil {
		return Result{Accepted: []report.Object{*finding.Object}}, nil
	} else if apierrors.IsAlreadyExists(refusal) {
		return Result{}, nil
	}
	if result, ok := r.judgeAdmission(finding, finding.Object.String(), refusal); ok {
		return result, nil
	}
	if parts := escalation.FindStringSubmatch(refusal.Error()); parts != nil {
		finding.Code = "access/escalation"
		finding.Message = fmt.Sprintf("%s grants rights that you do not hold yourself", finding.Object)
		finding.Notes = strings.Split(parts[1], "\n")
		finding.Help = "have the chart ask for less, or ask an admin for these rights"
		return found(finding), nil
	}
	if apierrors.IsInvalid(refusal) && r.judgedAsItWillBe(t) {
		return found(invalid(finding, refusal)), nil
	}
	return Result{Partial: apierrors.IsNotFound(refusal) || apierrors.IsForbidden(refusal) && !overQuota(refusal)}, unanswered(refusal)
}

// overQuota is true of a refusal by the last step of admission, whose object has thus passed the others.
func overQuota(refusal error) bool {
	return apierrors.IsForbidden(refusal) && strings.Contains(refusal.Error(), " quota: ")
}

// judgedAsItWillBe is false where the real request differs from the dry run, or meets another state:
// a patch or a replacement of what exists, a kind that is defined anew, a port that is freed first.
func (r *run) judgedAsItWillBe(t target) bool {
	return !t.redefined && t.GetKind() != "Service" && r.lacks(t.GroupVersionKind().GroupKind(), t.namespace, t.GetName())
}

func invalid(finding report.Finding, refusal error) report.Finding {
	finding.Code = "api/cluster-refused"
	finding.Message = fmt.Sprintf("the cluster finds %s invalid", finding.Object)
	if status := (*apierrors.StatusError)(nil); errors.As(refusal, &status) && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			finding.Fields = append(finding.Fields, cause.Field)
			finding.Notes = append(finding.Notes, cause.Field+": "+cause.Message)
		}
	} else {
		finding.Notes = []string{refusal.Error()}
	}
	return finding
}

// unanswered passes on an error that says nothing about the object, because the cluster could not be asked.
func unanswered(err error) error {
	var status apierrors.APIStatus
	if errors.As(err, &status) && !apierrors.IsUnauthorized(err) && !apierrors.IsTooManyRequests(err) &&
		!apierrors.IsTimeout(err) && !apierrors.IsServerTimeout(err) && !apierrors.IsServiceUnavailable(err) {
		return nil
	}
	return fmt.Errorf("dry run: %w", err)
}
