package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// report words an attempt, and hides what is secret. Nothing is decided after this.
func (c *checker) report(a *attempt) *report.Report {
	words := wording.Release{Name: c.Release, Namespace: c.Namespace, By: c.deployer(), Waiting: c.waiting(a), Behind: a.standing.Position > 1}
	r := words.Report(a.Outcome, a.explanations())
	if a.want != nil {
		r.Wait = words.Wait(a.standing)
	}
	r.Fix, r.Diff = a.fix, a.diff
	for _, use := range a.rehearsed.Quota {
		r.Quota = append(r.Quota, wording.QuotaUse(use, a.rehearsed.Causes))
	}
	for _, placement := range a.rehearsed.Placements {
		r.Placements = append(r.Placements, words.Placement(placement))
	}
	for _, workload := range a.rehearsed.Restarts {
		r.Diff.Restarts = append(r.Diff.Restarts, words.Object(workload))
	}
	c.secrets.Findings(r.Findings)
	// An image's name is made of values, which may have come out of a Secret.
	for i, thing := range r.Unchecked {
		if strings.HasPrefix(string(thing.Code), string(report.UncheckedStage)+"/image-") {
			r.Unchecked[i].What, r.Unchecked[i].Why = c.secrets.Text(thing.What), c.secrets.Text(thing.Why)
		}
	}
	return r
}

// deployer is whom the advice is for.
func (c *checker) deployer() wording.Deployer {
	switch c.Applier.(type) {
	case rehearse.Flux:
		return wording.Flux
	case rehearse.ArgoCD:
		return wording.ArgoCD
	case rehearse.Kubectl:
		return wording.Kubectl
	}
	if c.Options.KeepClaims {
		return wording.Server
	}
	return wording.Helm
}

func (a *attempt) explanations() map[int]wording.Explanation {
	explanations, byName := map[int]wording.Explanation{}, a.objectsByName()
	for i, found := range a.Causes {
		explanation := wording.Explanation{Values: a.cited[i], Advice: a.advice[i]}
		namesakes := byName[found.Object.Name]
		if at := trace.IndexOf(namesakes, found.Object); at >= 0 {
			explanation.File = namesakes[at].File
		}
		explanations[i] = explanation
	}
	return explanations
}

func (a *attempt) objectsByName() map[string][]rehearse.Object {
	byName := map[string][]rehearse.Object{}
	for _, object := range slices.Concat(a.release.CRDs, a.release.Rendered()) {
		byName[object.GetName()] = append(byName[object.GetName()], object)
	}
	return byName
}

// addFindings records findings that have their words already. They name no API group, so their template tells namesakes apart.
func (a *attempt) addFindings(findings ...report.Finding) {
	if len(findings) == 0 {
		return
	}
	byName := a.objectsByName()
	for _, f := range findings {
		var ref cause.Ref
		for _, object := range byName[cmp.Or(f.Object, &report.Object{}).Name] {
			named := f.Object != nil && object.GetKind() == f.Object.Kind && (f.Object.Namespace == "" || f.Object.Namespace == object.GetNamespace())
			if named && (ref == cause.Ref{} || f.Template != nil && f.Template.File == object.File) {
				ref = a.refTo(object)
			}
		}
		a.Add(cause.FromFinding(f, ref))
	}
}
