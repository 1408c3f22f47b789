package dryrun

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// The API server marks these refusals by their wording alone.
var (
	webhookDenied = regexp.MustCompile(`(?s)admission webhook "([^"]+)" denied the request:? ?(.*)`)
	webhookMute   = regexp.MustCompile(`failed calling webhook "([^"]+)"|admission webhook "([^"]+)" does not support dry run`)
	policyDenied  = regexp.MustCompile(`(?s)(ValidatingAdmissionPolicy '[^']+'|PodSecurity "[^"]+")(?: with binding '[^']+')?(?: denied request)?: (.*)`)
	quotaRefused  = regexp.MustCompile(`(?:exceeded|failed|status unknown for) quota: ([^\s,:]+)`)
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
		if r.brings(r.changesPolicy) {
			return doubted(finding, subject, "the deployment may change that rule first"), true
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
		finding.Help = r.escalationHelp(parts[1])
		return found(finding), nil
	}
	switch {
	case apierrors.IsInvalid(refusal) && r.judgedAsItWillBe(t):
		return found(invalid(finding, finding.Object.String(), refusal)), nil
	case r.overQuota(t.namespace, refusal):
		return Result{}, nil
	case r.comesLater(refusal), t.redefined && apierrors.IsNotFound(refusal):
		return Result{Partial: true}, nil
	}
	return unrecognised(finding, finding.Object.String(), refusal), unanswered(refusal)
}

// overQuota is true of a refusal by a quota that the rehearsal plays. That is the last step of admission, so the object has passed the others.
func (r *run) overQuota(namespace string, refusal error) bool {
	parts := quotaRefused.FindStringSubmatch(refusal.Error())
	return apierrors.IsForbidden(refusal) && parts != nil && r.exists(schema.GroupKind{Kind: "ResourceQuota"}, namespace, parts[1])
}

var notThere = regexp.MustCompile(`"([^"]+)" not found|no PriorityClass with name (\S+) was found`)

// comesLater is true of a refusal for want of the namespace, of its default account, or of an object that the deployment brings.
// Whether those are there in time is for the rehearsal to say.
func (r *run) comesLater(refusal error) bool {
	parts := notThere.FindStringSubmatch(refusal.Error())
	if parts == nil || !apierrors.IsNotFound(refusal) && !apierrors.IsForbidden(refusal) {
		return false
	}
	name := parts[1] + parts[2]
	return strings.HasPrefix(refusal.Error(), "namespaces ") || strings.Contains(refusal.Error(), `serviceaccount "default" not found`) ||
		r.brings(func(o rehearse.Object) bool { return o.GetName() == name && slices.Contains(referredTo, o.GetKind()) })
}

// referredTo are the kinds that the API server looks up when it admits another object.
var referredTo = []string{"ServiceAccount", "PriorityClass", "RuntimeClass", "Role", "ClusterRole"}

// unrecognised reports a refusal of which Berth cannot tell whether the real deployment meets it too.
func unrecognised(finding report.Finding, subject string, refusal error) Result {
	finding.Code = "api/cluster-refused"
	finding.Message = fmt.Sprintf("the cluster refuses %s in a dry run", subject)
	finding.Notes = append(finding.Notes, refusal.Error())
	return doubted(finding, subject, "Berth cannot tell whether the real deployment gets the same answer")
}

// doubted makes a warning of a refusal, and leaves the verdict open.
func doubted(finding report.Finding, subject, why string) Result {
	finding.Severity, finding.Notes = report.Warning, append(finding.Notes, why)
	return Result{Doubts: []Doubt{{finding, report.Unchecked{What: "the admission of " + subject, Why: "a dry run was refused, and " + why}}}}
}

// judgedAsItWillBe is false where the real request differs from the dry run, or meets another state:
// a patch or a replacement of what exists, a kind that is defined anew, a port that is freed first.
func (r *run) judgedAsItWillBe(t target) bool {
	return !t.redefined && t.GetKind() != "Service" && r.lacks(t.GroupVersionKind().GroupKind(), t.namespace, t.GetName())
}

func invalid(finding report.Finding, subject string, refusal error) report.Finding {
	finding.Code = "api/cluster-refused"
	finding.Message = fmt.Sprintf("the cluster finds %s invalid", subject)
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
