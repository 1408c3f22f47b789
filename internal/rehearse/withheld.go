package rehearse

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// runBothWays is for a snapshot that withholds parts of the objects that the release updates. It plays the release
// once as if it left those parts as they are, and once as if it changed them all. Only what fails both ways is certain.
func (r rehearsal) runBothWays() (World, *Result, error) {
	filled, assumed := r.world.snapshot.AssumeUnchanged(r.release.Namespace, manifests(slices.Concat(r.release.CRDs, r.release.Rendered())...))
	after, result, err := r.on(r.ctx, r.world.WithSnapshot(filled)).run()
	if err != nil {
		return r.world, nil, err
	}
	if len(assumed) > 0 {
		_, changed, err := r.run()
		if err != nil {
			return r.world, nil, err
		}
		result.reconcile(changed)
		result.skipTransitionRules(filled, assumed)
	}
	result.doubtPlaceholders(filled)
	return after, result, nil
}

// reconcile adds the course in which every withheld part changes to that in which none does.
func (result *Result) reconcile(changed *Result) {
	unchanged, gaps := slices.Clone(result.Causes), changed.Unchecked()
	for i, c := range unchanged {
		if c.Fails() && !among(cause.Failures(changed.Causes), c) {
			result.Causes[i] = withheld(c, cause.OnlyIfWithheldStays)
		}
	}
	for _, c := range changed.Causes {
		if !among(unchanged, c) || c.Fails() && !among(cause.Failures(unchanged), c) {
			result.Add(withheld(c, cause.OnlyIfWithheldChanges))
		}
	}
	result.AddGap(gaps...)
	for _, pod := range changed.Pods {
		if !slices.ContainsFunc(result.Pods, func(other Pod) bool { return other.Origin == pod.Origin }) {
			result.Pods = append(result.Pods, pod)
		}
	}
	for _, workload := range changed.Restarts {
		if !slices.Contains(result.Restarts, workload) {
			result.Add(cause.Cause{Rule: cause.RestartUnknown, Effect: cause.Informs, Object: workload})
		}
	}
}

// withheld casts a doubt, which could change the verdict if the cause was certain until now.
func withheld(c cause.Cause, topic cause.Topic) cause.Cause {
	doubt := cause.Doubt{Note: cause.Note{Topic: topic}}
	if c.Fails() {
		doubt.Gap = cause.Gap{Part: cause.WithheldParts, Object: c.Object, Reason: cause.Withheld}
	}
	return c.Doubted(doubt)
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
			result.AddGap(cause.Gap{Part: cause.Changes, Object: cause.RefTo(object), Reason: cause.TransitionRulesWithheld})
		}
	}
}

// doubtPlaceholders casts doubt on the failures that come from a placeholder itself, or from a policy that was given one.
func (result *Result) doubtPlaceholders(snap *snapshot.Snapshot) {
	policies := snap.ParamsWithheldFrom()
	for _, policy := range policies {
		result.AddGap(cause.Gap{Part: cause.PolicyParams, Object: cause.Ref{Name: policy}, Reason: cause.ParamsWithheld})
	}
	for i, c := range result.Causes {
		if c.Fails() && (c.HasNote(cause.QuotesPlaceholder) || c.Rule == cause.PolicyDenied && slices.Contains(policies, c.Related.Name)) {
			result.Causes[i] = withheld(c, cause.RestsOnWithheld)
		}
	}
}
