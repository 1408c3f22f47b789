package rehearse

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

const writeItWhole = "check against the live cluster, or write the snapshot with --include-secrets"

// runBothWays is for a snapshot that withholds parts of the objects that the deployment updates. It plays the deployment
// once as if it left those parts as they are, and once as if it changed them all. Only what fails both ways is an error.
func (r rehearsal) runBothWays() (*Result, error) {
	var manifests []*unstructured.Unstructured
	for _, document := range slices.AppendSeq(slices.Clone(r.deployment.CRDs), r.deployment.rendered) {
		manifests = append(manifests, snapshot.Flatten(document.Unstructured)...)
	}
	ifChanged := r
	var assumed []*unstructured.Unstructured
	r.snapshot, assumed = r.snapshot.AssumeUnchanged(r.deployment.Namespace, manifests)
	result, err := r.run()
	if err != nil {
		return nil, err
	}
	if len(assumed) > 0 {
		changed, err := ifChanged.run()
		if err != nil {
			return nil, err
		}
		result.reconcile(changed)
		result.skipTransitionRules(r.snapshot, assumed)
	}
	result.doubtPlaceholders(r.snapshot)
	return result, nil
}

// reconcile adds the course in which every withheld part changes to that in which none does.
func (result *Result) reconcile(changed *Result) {
	unchanged := slices.Clone(result.Findings)
	for i, f := range unchanged {
		if f.Severity == report.Error && !among(errorsIn(changed.Findings), f) {
			result.Findings[i] = result.doubt(f, "this holds only if the deployment leaves as it is what the snapshot withholds")
		}
	}
	for _, f := range changed.Findings {
		if !among(unchanged, f) || f.Severity == report.Error && !among(errorsIn(unchanged), f) {
			result.Findings = append(result.Findings, result.doubt(f, "this holds only if the deployment changes what the snapshot withholds"))
		}
	}
	result.skip(changed.Unchecked...)
	for _, pod := range changed.Pods {
		if !slices.ContainsFunc(result.Pods, func(other Pod) bool { return other.Origin == pod.Origin }) {
			result.Pods = append(result.Pods, pod)
		}
	}
	for _, workload := range changed.Restarts {
		if !slices.Contains(result.Restarts, workload) {
			result.Findings = append(result.Findings, report.Finding{
				Code: "api/withheld", Severity: report.Note, Object: &workload,
				Message: fmt.Sprintf("the snapshot does not tell whether the pods of %s restart, so both cases were rehearsed", workload),
			})
		}
	}
}

// doubt adds a note to a finding. An error becomes a warning, and leaves the verdict open.
func (result *Result) doubt(f report.Finding, note string) report.Finding {
	f.Notes = append(slices.Clip(f.Notes), note)
	if f.Severity == report.Error {
		what := "what the snapshot withholds"
		if f.Severity = report.Warning; f.Object != nil {
			what += " of " + f.Object.String()
		}
		result.skip(report.Unchecked{What: what, Why: writeItWhole})
	}
	return f
}

func (result *Result) skip(gaps ...report.Unchecked) {
	for _, gap := range gaps {
		if !slices.ContainsFunc(result.Unchecked, func(known report.Unchecked) bool { return known.What == gap.What }) {
			result.Unchecked = append(result.Unchecked, gap)
		}
	}
}

// skipTransitionRules is for the custom resources whose definitions compare new content with the old, which is not there.
func (result *Result) skipTransitionRules(snap *snapshot.Snapshot, assumed []*unstructured.Unstructured) {
	compares := map[*unstructured.Unstructured]bool{}
	for _, object := range assumed {
		definition := snap.Definition(object.GroupVersionKind().GroupKind())
		if definition == nil || !snapshot.ContentWithheld(object) {
			continue
		}
		if _, known := compares[definition]; !known {
			compares[definition] = strings.Contains(fmt.Sprint(definition.Object["spec"]), "oldSelf")
		}
		if compares[definition] {
			result.skip(report.Unchecked{
				What: fmt.Sprintf("changes to %s %s", object.GetKind(), object.GetName()),
				Why:  "its definition limits them, and the snapshot withholds its content; " + writeItWhole,
			})
		}
	}
}

// doubtPlaceholders takes back the errors that come from a placeholder itself, or from a policy that was given one.
func (result *Result) doubtPlaceholders(snap *snapshot.Snapshot) {
	policies := snap.ParamsWithheldFrom()
	for _, policy := range policies {
		result.skip(report.Unchecked{What: "the params of admission policy " + policy, Why: "the snapshot withholds them; " + writeItWhole})
	}
	for i, f := range result.Findings {
		deniedBy := func(policy string) bool {
			return f.Code == "security/policy-denied" && strings.Contains(f.Message, "AdmissionPolicy "+policy+":")
		}
		if f.Severity == report.Error && (snapshot.IsPlaceholder(f.Message) || slices.ContainsFunc(policies, deniedBy)) {
			result.Findings[i] = result.doubt(f, "this rests on a text that the snapshot withholds")
		}
	}
}
