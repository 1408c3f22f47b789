package check

import (
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/check/diff"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/volume"
)

// mostCandidates bounds the records that are opened, in a history that has only failed for long.
const mostCandidates = 10

// opened is a stored revision with the objects of its manifest.
type opened struct {
	*release.Release
	objects []rehearse.Object
}

// hooks are the revision's, as far as they parse.
func (o opened) hooks() (objects []rehearse.Object) {
	for _, hook := range o.Hooks {
		parsed, _ := parseObjects(hook.Manifest)
		objects = append(objects, parsed...)
	}
	return objects
}

func (o opened) isDeployed() bool { return o.Info != nil && o.Info.Status == common.StatusDeployed }

// readCandidates opens the revisions of which something may be applied: the last that was deployed, and all since. The likeliest
// comes first. One that cannot be read is left out, since only the diff needs it.
func (h *history) readCandidates(revisions helmhistory.History) {
	var unlikely []opened
	for _, revision := range slices.Backward(revisions) {
		settled := revision.Status == common.StatusDeployed || revision.Status == common.StatusUninstalled
		if !settled && len(h.candidates)+len(unlikely) >= mostCandidates {
			continue
		}
		switch candidate, err := h.open(revision); {
		case err != nil:
		case !settled && !helmhistory.Applied(candidate.Release):
			unlikely = append(unlikely, candidate)
		default:
			h.candidates = append(h.candidates, candidate)
		}
		if settled {
			break
		}
	}
	h.candidates = append(h.candidates, unlikely...)
}

func (h *history) open(revision helmhistory.Revision) (candidate opened, err error) {
	if h.running != nil && h.running.Version == revision.Number {
		return opened{h.running, h.objects}, nil
	}
	candidate.Release, candidate.objects, err = open(revision)
	return candidate, err
}

// storedObjects are those of every revision that the check looks at.
func (h *history) storedObjects() (objects []rehearse.Object) {
	for _, candidate := range h.candidates {
		objects = append(objects, candidate.objects...)
	}
	return objects
}

// applied finds what the cluster has of the release, and the revisions that it comes from, newest first.
func (c *checker) applied() (objects []rehearse.Object, from []opened) {
	if c.history.uninstalled {
		return slices.DeleteFunc(c.history.storedObjects(), func(object rehearse.Object) bool {
			live, known := diff.Live(c.snapshot, c.Namespace, object.Unstructured)
			return live == nil && (known || !volume.KeptByHelm(object.Unstructured))
		}), nil
	}
	var manifests [][]rehearse.Object
	for _, candidate := range c.history.candidates {
		manifests = append(manifests, candidate.objects)
	}
	found := diff.FindApplied(c.snapshot, c.Namespace, manifests...)
	for _, i := range found.From {
		from = append(from, c.history.candidates[i])
	}
	// A revision that ran may have no object left, or never have had any.
	if i := slices.IndexFunc(c.history.candidates, opened.isDeployed); from == nil && i >= 0 {
		from = append(from, c.history.candidates[i])
	}
	slices.SortFunc(from, func(a, b opened) int { return b.Version - a.Version })
	return found.Objects, from
}
