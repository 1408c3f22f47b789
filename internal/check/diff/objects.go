// Package diff says what an upgrade changes, in values and in objects.
package diff

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/wording"
)

// maxLines is the size of object above which no patch is made: comparing lines takes quadratic time.
const maxLines = 5000

// Manifests are the objects that are applied, and those of the new revision.
type Manifests struct {
	Namespace     string
	Before, After []rehearse.Object
	// Base is the manifest that Helm goes on from. It deletes no object that only another revision has.
	Base []rehearse.Object
	// Outline says that Before only names its objects, so that nothing is known of changes within them.
	Outline bool
	// Removed is what the rehearsal deleted, which is more than the manifests show: a StatefulSet's PersistentVolumeClaims,
	// and what failed revisions left. With KeepClaims, Berth's server deletes no other claim.
	Removed    []cause.Ref
	KeepClaims bool
}

// identify leaves out the release's own namespace, as a manifest may.
func identify(namespace string, ref cause.Ref) cause.Ref {
	if ref.Namespace == namespace {
		ref.Namespace = ""
	}
	return ref
}

// Objects lists what is added, changed and removed, in the manifests' order.
func (m Manifests) Objects(ctx context.Context, secrets *conceal.Secrets) (changes []report.ObjectChange) {
	old, listed := map[cause.Ref]map[string]any{}, map[cause.Ref]bool{}
	list := func(id cause.Ref, change, patch string) {
		listed[id] = true
		changes = append(changes, report.ObjectChange{Object: wording.Release{}.Object(id), Change: change, Patch: patch})
	}
	for _, object := range m.Before {
		old[identify(m.Namespace, cause.RefTo(object.Unstructured))] = object.Object
	}
	for _, object := range m.After {
		if ctx.Err() != nil {
			return nil
		}
		id := identify(m.Namespace, cause.RefTo(object.Unstructured))
		before, existed := old[id]
		delete(old, id)
		if !existed {
			list(id, "added", "")
		} else if !m.Outline && !reflect.DeepEqual(before, object.Object) {
			list(id, "changed", patch(before, object.Object, secrets))
		}
	}
	for _, object := range m.Base {
		if id := identify(m.Namespace, cause.RefTo(object.Unstructured)); old[id] != nil && !m.keeps(object) {
			list(id, "removed", "")
		}
	}
	for _, ref := range m.Removed {
		if id := identify(m.Namespace, ref); !listed[id] {
			list(id, "removed", "")
		}
	}
	return changes
}

// keeps reports whether an object stays although it has left the manifest.
func (m Manifests) keeps(object rehearse.Object) bool {
	removed := func(ref cause.Ref) bool { return ref.Names(object.Unstructured) }
	return volume.KeptByHelm(object.Unstructured) || m.KeepClaims && volume.Is(object.Unstructured, volume.Claim) && !slices.ContainsFunc(m.Removed, removed)
}

func patch(before, after map[string]any, secrets *conceal.Secrets) string {
	if conceal.IsSecret(after) {
		before, after = masked(before, before), masked(after, before)
	}
	shownBefore, shownAfter := secrets.Object(before), secrets.Object(after)
	a := lines(shownBefore)
	if max(len(a), len(lines(shownAfter))) > maxLines {
		return ""
	}
	b := lines(markChanged(before, after, shownBefore, shownAfter))
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: a, B: b, Context: 2}) // it writes to memory
	return text
}

// markChanged marks each text that differs only in what is hidden of it, which the patch would otherwise leave out.
func markChanged(before, after, shownBefore, shownAfter map[string]any) map[string]any {
	for path, shown := range tree.Scalars(shownAfter, nil) {
		if text, _ := shown.(string); strings.Contains(text, report.Hidden) {
			was, _ := path.Get(before)
			now, _ := path.Get(after)
			if earlier, _ := path.Get(shownBefore); earlier == shown && was != now {
				shownAfter = path.With(shownAfter, strings.Replace(text, report.Hidden, report.Hidden+", changed", 1))
			}
		}
	}
	return shownAfter
}

func lines(object map[string]any) []string {
	text, _ := yaml.Marshal(object) // it was decoded from YAML
	return difflib.SplitLines(strings.TrimSuffix(string(text), "\n"))
}

// masked shows a Secret's keys, and which of them differ from those of before.
func masked(secret, before map[string]any) map[string]any {
	secret = maps.Clone(secret)
	for _, field := range []string{"data", "stringData"} {
		if secret[field] == nil {
			continue
		}
		data, _ := secret[field].(map[string]any)
		old, _ := before[field].(map[string]any)
		mask := map[string]any{}
		for key, datum := range data {
			mask[key] = report.Hidden
			if was, existed := old[key]; existed && !reflect.DeepEqual(was, datum) {
				mask[key] = report.Hidden + ", changed"
			}
		}
		secret[field] = mask
	}
	return secret
}
