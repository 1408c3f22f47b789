// Package diff says what an upgrade changes, in values and in objects.
package diff

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// maxLines is the size of object above which no patch is made: comparing lines takes quadratic time.
const maxLines = 5000

// Manifests are the objects of the running revision and of the new one.
type Manifests struct {
	Namespace     string
	Before, After []rehearse.Object
	// Outline says that Before only names its objects, so that nothing is known of changes within them.
	Outline bool
}

type identity struct {
	group string
	report.Object
}

func (m Manifests) identify(object rehearse.Object) identity {
	id := identity{object.GroupVersionKind().Group, report.Object{Kind: object.GetKind(), Name: object.GetName()}}
	if namespace := cmp.Or(object.GetNamespace(), m.Namespace); namespace != m.Namespace {
		id.Namespace = namespace
	}
	return id
}

// Objects lists what is added, changed and removed, in the manifests' order.
func (m Manifests) Objects(ctx context.Context, secrets *conceal.Secrets) []report.ObjectChange {
	old := map[identity]map[string]any{}
	for _, object := range m.Before {
		old[m.identify(object)] = object.Object
	}
	var changes []report.ObjectChange
	for _, object := range m.After {
		if ctx.Err() != nil {
			return nil
		}
		id := m.identify(object)
		before, existed := old[id]
		delete(old, id)
		if !existed {
			changes = append(changes, report.ObjectChange{Object: id.Object, Change: "added"})
		} else if !m.Outline && !reflect.DeepEqual(before, object.Object) {
			changes = append(changes, report.ObjectChange{Object: id.Object, Change: "changed", Patch: patch(before, object.Object, secrets)})
		}
	}
	for _, object := range m.Before {
		if id := m.identify(object); old[id] != nil && object.GetAnnotations()["helm.sh/resource-policy"] != "keep" {
			changes = append(changes, report.ObjectChange{Object: id.Object, Change: "removed"})
		}
	}
	return changes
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
