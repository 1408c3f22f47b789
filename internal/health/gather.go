package health

import (
	"maps"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// gathering is one reading of a release from the watches. The caller holds the binding's lock.
type gathering struct {
	*facts
	binding *binding
	tracked *tracked
	owners  clustercache.Owners
	// uses are the watches of custom kinds that the facts rest on.
	uses []*clustercache.Watch
	// reclaims are those of the whole namespace.
	reclaims []*kueue.Reclaim
}

// gather sends no request. It starts the reading of an outline that is due, and the watches of kinds that are new.
func gather(b *binding, t *tracked) {
	g := &gathering{facts: &facts{}, binding: b, tracked: t, owners: b.cluster.owners}
	g.namespaceGone = !b.cluster.watches.HasNamespace(b.namespace)
	objects, deployed := g.readRecords()
	b.declare(t, objects)
	live := map[ref]clustercache.Object{}
	objects = slices.DeleteFunc(slices.Clone(objects), func(d declared) bool { return !g.find(d, live) })
	members := g.owners.Family(b.namespace, t.row.Name, slices.Collect(maps.Values(live)))
	requests := g.owners.Running(snapshot.Workload)
	family := familyOf(members, requests != nil)
	if requests != nil {
		g.reclaims, g.cardHolders = b.cluster.watches.Reclaims.In(b.namespace), cardHoldersIn(members)
	}
	for _, member := range members {
		g.use(member.From)
		if pod, isPod := member.Object.(*corev1.Pod); isPod {
			g.count(pod)
		}
	}
	for _, d := range objects {
		if w, counts := g.workload(d, live[d.ref], family, deployed); counts {
			g.workloads = append(g.workloads, w)
			if requests != nil && (w.phase == queued || w.phase == off || w.phase == idle) {
				g.use(requests)
			}
		}
	}
	if all := &g.interruptions; all.waits {
		queue, holders, listing := g.owners.Queue(all.last.ClusterQueue)
		if g.provisional = listing; queue != nil {
			all.taken = wordTaken(all.lacking, queue, holders)
		}
	}
	t.keep(g.facts, g.uses)
}

func (g *gathering) use(watch *clustercache.Watch) {
	if clustercache.IsCustom(watch.Kind) && !slices.Contains(g.uses, watch) {
		g.uses, g.unread = append(g.uses, watch), g.unread || !watch.Synced()
	}
}

// readRecords gives the objects that should exist, and whether some revision is deployed.
func (g *gathering) readRecords() (_ []declared, deployed bool) {
	records := g.binding.records.Of(g.tracked.row.Name)
	if len(records) == 0 || g.namespaceGone {
		return nil, false
	}
	last := records[len(records)-1]
	if g.revision, g.status = last.Number, last.Status; last.Status == common.StatusUninstalled {
		return nil, false
	}
	base := last
	for _, record := range records {
		if record.Status == common.StatusDeployed {
			base, deployed = record, true
		}
	}
	outlines := map[types.UID]*outline{}
	for _, record := range []*clustercache.Record{last, base} {
		if known := g.tracked.notes.Outlines[record.UID]; known.fits(g.binding.cluster.kinds()) {
			outlines[record.UID] = known
		} else {
			g.unread = true
			g.binding.reader.read(g.tracked, record)
		}
	}
	if g.tracked.notes.Outlines = outlines; g.unread {
		return nil, deployed
	}
	g.unreadable = outlines[last.UID].Unreadable
	return combine(outlines[last.UID], outlines[base.UID]), deployed
}

// find adds a declared object to live if it exists. It reports false of one that Berth cannot or need not follow.
func (g *gathering) find(d declared, live map[ref]clustercache.Object) (followed bool) {
	watch, known := g.owners.Running(d.groupKind()), true
	_, seen := g.tracked.notes.Sightings[d.key()]
	likely := !d.Unlikely || seen
	if likely {
		watch, known = g.owners.Watch(d.groupKind())
	}
	if g.unread = g.unread || !known; watch == nil || watch.Kind == snapshot.ClusterQueue {
		// A kind that has a model lives in namespaces, so it has been removed. Any other may be cluster-wide.
		return seen || g.binding.cluster.kinds().Get(d.groupKind()) != nil
	}
	if likely {
		g.use(watch)
		g.unread = g.unread || watch.Model == nil && g.owners.Listing()
	}
	if object := watch.Get(g.binding.namespace, d.Name); object != nil {
		live[d.ref] = clustercache.Object{Object: object, From: watch}
	}
	return true
}

func (g *gathering) workload(d declared, object clustercache.Object, family family, deployed bool) (_ workloadFacts, counts bool) {
	t := g.tracked
	bare := object.Object != nil && modelOf(object) == nil && len(family.below(object)) == 0
	if bare && d.Unlikely && !t.notes.Sightings[d.key()].lacksPods(object) {
		return workloadFacts{}, false
	}
	if object.Object != nil && (mayEnd(object) || modelOf(object) == nil) {
		t.saw(d.ref, family.sight(object))
	}
	seen := t.notes.Sightings[d.key()]
	if object.Object == nil || object.GetDeletionTimestamp() != nil {
		w, counts := absent(d, g.binding.cluster.kinds().Get(d.groupKind()), seen, deployed, time.Now())
		if w.phase == gone && d.TTL != nil && seen.UID != "" {
			seen.Ending = endDeleted // Or else it would count as completed once its time to live has passed.
			t.saw(d.ref, seen)
		}
		if w.phase == gone && d.groupKind() == workload.PodKind && seen.UID != "" {
			w = g.explainLostPod(w, seen.Created)
		}
		return w, counts
	}
	w := family.observe(d, object)
	if bare && seen.lacksPods(object) {
		w = w.lacking("its pods", operatorTime)
	}
	w = g.followInterruption(w, object, family)
	switch w.phase {
	case completed, failed:
		w.since = seen.Ended
	case stalled:
		w.since = t.stalledSince(d.ref)
	case off:
		if w.marked || w.lowered || t.row.ResumeTo > 0 || modelOf(object) == nil || w.finishes {
			break
		}
		may, known := g.owners.MayScaleToZero(object)
		if g.unread = g.unread || !known; may {
			w.phase = idle
		}
	}
	return w, true
}
