package cause

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/report"
)

func TestTheRuleOfDoubt(t *testing.T) {
	unseen, likelyFine := Doubt{Gap: Gap{Part: AutoscaledNodes, Reason: OnlyExistingNodes}}, Doubt{Note: Note{Topic: ImageMayBePublic}}
	blocks := Cause{Rule: MissingObject}
	for name, c := range map[string]struct {
		cause    Cause
		severity report.Severity
		verdict  report.Verdict
	}{
		"certain":                          {blocks, report.Error, report.Fails},
		"rests on what was not seen":       {blocks.Doubted(unseen), report.Warning, report.Unknown},
		"runs in the likely course":        {blocks.Doubted(likelyFine), report.Warning, report.Runs},
		"one doubt of two could change it": {blocks.Doubted(likelyFine).Doubted(unseen), report.Warning, report.Unknown},
		"would run even if it held":        {Cause{Rule: Preempts, Effect: Degrades}.Doubted(unseen), report.Warning, report.Runs},
		"a note stays one":                 {Cause{Rule: OtherScheduler, Effect: Informs}.Doubted(unseen), report.Note, report.Runs},
	} {
		outcome := Outcome{Causes: []Cause{c.cause}}
		if c.cause.Severity() != c.severity || outcome.Verdict() != c.verdict || (len(outcome.Unchecked()) > 0) != (c.verdict == report.Unknown) {
			t.Errorf("%s: %s, %s, %v", name, c.cause.Severity(), outcome.Verdict(), outcome.Unchecked())
		}
	}
	if len(blocks.Doubts) > 0 {
		t.Error("a doubt changed the cause that it was cast on")
	}
}

func TestAGapIsListedOnce(t *testing.T) {
	web := Ref{Kind: schema.GroupKind{Kind: "Service"}, Name: "web"}
	knative := Ref{Kind: schema.GroupKind{Group: "serving.knative.dev", Kind: "Service"}, Name: "web"}
	var outcome Outcome
	outcome.AddGap(Gap{Part: Pods, Object: web, Reason: Suspended}, Gap{Part: Pods, Object: web, Reason: PodsCapped}, Gap{Part: Pods, Object: knative})
	outcome.Add(Cause{Rule: MissingObject}.Doubted(Doubt{Gap: Gap{Part: Pods, Object: web}}))
	if got := outcome.Unchecked(); len(got) != 2 || got[0].Reason != Suspended {
		t.Errorf("got %v", got)
	}
	manifest := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Service", "metadata": map[string]any{"name": "web"}}}
	if !web.Names(manifest) || knative.Names(manifest) {
		t.Error("a kind is not told from its namesake in another group")
	}
}

func TestUnderBlamesTheOwner(t *testing.T) {
	pod, owner := Ref{Kind: schema.GroupKind{Kind: "Pod"}, Name: "web-1"}, Ref{Kind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Name: "web"}
	refused := Cause{Rule: QuotaHeldByOldOrdinals, Object: pod, Fields: []string{"spec.containers[0]"}}
	got := refused.Under(owner, "spec.template")
	if got.Object != owner || got.Made != pod || !slices.Equal(got.Fields, []string{"spec.template.spec.containers[0]"}) || got.Code() != "quota/rollout-blocked" {
		t.Errorf("got %+v", got)
	}
	if refused.Fields[0] != "spec.containers[0]" {
		t.Error("the original has changed")
	}
}
