package diff

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/volume"
)

// Applied is what a cluster has of a release, in the words of its stored manifests.
type Applied struct {
	Objects []rehearse.Object
	// From are the indexes of the manifests that they come from, the likeliest first. There is none if there is no object.
	From []int
}

// FindApplied tells by the live objects which of several manifests is applied. An operation that failed may have applied all
// of its manifest, a part or nothing, so each field is judged by itself. Where the snapshot cannot tell, the earlier in the list wins.
func FindApplied(snap *snapshot.Snapshot, namespace string, manifests ...[]rehearse.Object) (applied Applied) {
	var evidence evidence
	for _, versions := range byObject(namespace, manifests) {
		object := versions[slices.IndexFunc(versions, stated)]
		live, known := Live(snap, namespace, object.Unstructured)
		if known && !outlastsManifest(object, live) {
			evidence.add(indexesOf(versions, func(version rehearse.Object) bool { return stated(version) == (live != nil) }))
		}
		switch {
		case live != nil:
			object.Unstructured = &unstructured.Unstructured{Object: blend(asStated(live), versions, &evidence)}
		case known || !stated(versions[0]):
			continue
		}
		applied.Objects = append(applied.Objects, object)
	}
	if len(applied.Objects) > 0 {
		applied.From = evidence.fewest(len(manifests))
	}
	return applied
}

// Live finds a manifest's object, and reports whether the snapshot can tell.
func Live(snap *snapshot.Snapshot, namespace string, manifest *unstructured.Unstructured) (_ *unstructured.Unstructured, known bool) {
	ref := cause.RefTo(manifest)
	if ref.Name == "" || manifest.IsList() {
		return nil, false
	}
	home := cmp.Or(ref.Namespace, namespace)
	live := cmp.Or(snap.Get(ref.Kind, home, ref.Name), snap.Get(ref.Kind, "", ref.Name))
	return live, live != nil || snap.Knows(ref.Kind, home)
}

// outlastsManifest is true of a live object that stays when a revision drops it.
func outlastsManifest(object rehearse.Object, live *unstructured.Unstructured) bool {
	return live != nil && (volume.KeptByHelm(live) || volume.Is(object.Unstructured, volume.Claim))
}

func stated(version rehearse.Object) bool { return version.Unstructured != nil }

// byObject lists for each object its version in each manifest, which is zero where that lacks it.
func byObject(namespace string, manifests [][]rehearse.Object) (all [][]rehearse.Object) {
	rows := map[cause.Ref]int{}
	for i, objects := range manifests {
		for _, object := range objects {
			id := identify(namespace, cause.RefTo(object.Unstructured))
			if _, listed := rows[id]; !listed {
				rows[id], all = len(all), append(all, make([]rehearse.Object, len(manifests)))
			}
			all[rows[id]][i] = object
		}
	}
	return all
}

// blend makes one object of its versions. Each field of its spec, its metadata or its data is that of the version closest to the live object.
func blend(live map[string]any, versions []rehearse.Object, evidence *evidence) map[string]any {
	having := indexesOf(versions, stated)
	blended := maps.Clone(versions[having[0]].Object)
	for _, path := range contested(versions) {
		scores := map[int]int{}
		for _, i := range having {
			scores[i] = likeness(fieldAt(versions[i].Object, path), fieldAt(live, path))
		}
		best := slices.Max(slices.Collect(maps.Values(scores)))
		closest := slices.DeleteFunc(slices.Clone(having), func(i int) bool { return scores[i] < best })
		evidence.add(closest)
		setField(blended, path, fieldAt(versions[closest[0]].Object, path))
	}
	return blended
}

// contested are the paths, at most two steps long, at which an object's versions differ.
func contested(versions []rehearse.Object) (paths [][]string) {
	versions = slices.DeleteFunc(slices.Clone(versions), func(version rehearse.Object) bool { return !stated(version) })
	differs := func(path ...string) bool {
		return slices.ContainsFunc(versions[1:], func(other rehearse.Object) bool {
			return !reflect.DeepEqual(fieldAt(other.Object, path), fieldAt(versions[0].Object, path))
		})
	}
	keysAt := func(path ...string) []string {
		keys := map[string]any{}
		for _, version := range versions {
			fields, isMap := fieldAt(version.Object, path).(map[string]any)
			if !isMap {
				return nil
			}
			maps.Copy(keys, fields)
		}
		return slices.Sorted(maps.Keys(keys))
	}
	for _, key := range keysAt() {
		// The cluster serves an object in any version of its kind, so the live one says nothing of that.
		if key == "apiVersion" || !differs(key) {
			continue
		}
		below := keysAt(key)
		if len(below) == 0 {
			paths = append(paths, []string{key})
		}
		for _, child := range below {
			if differs(key, child) {
				paths = append(paths, []string{key, child})
			}
		}
	}
	return paths
}

func fieldAt(object map[string]any, path []string) any {
	field, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	return field
}

// setField changes no map but the object itself. A nil value removes the field.
func setField(object map[string]any, path []string, value any) {
	if len(path) > 1 {
		child := maps.Clone(object[path[0]].(map[string]any))
		object[path[0]], object = child, child
	}
	if key := path[len(path)-1]; value == nil {
		delete(object, key)
	} else {
		object[key] = value
	}
}

func indexesOf(versions []rehearse.Object, test func(rehearse.Object) bool) (indexes []int) {
	for i, version := range versions {
		if test(version) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// evidence holds, for each thing that was seen in the cluster, the manifests that it may come from.
type evidence [][]int

func (e *evidence) add(manifests []int) {
	if len(manifests) > 0 {
		*e = append(*e, manifests)
	}
}

// fewest picks manifests, each time the one that explains most, until all is explained.
func (e evidence) fewest(manifests int) (picked []int) {
	for left := slices.Clone(e); len(left) > 0 || picked == nil; {
		explains := make([]int, manifests)
		for _, i := range slices.Concat(left...) {
			explains[i]++
		}
		best := slices.Index(explains, slices.Max(explains))
		picked, left = append(picked, best), slices.DeleteFunc(left, func(from []int) bool { return slices.Contains(from, best) })
	}
	slices.Sort(picked)
	return picked
}
