package health

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/workload"
)

// binding is one namespace that has instances.
type binding struct {
	cluster              *cluster
	workspace, namespace string
	records              clustercache.Records
	reader               reader
	startedAt            time.Time
	stop                 context.CancelFunc

	mu        sync.Mutex
	instances map[string]*tracked
	// declaredBy finds the instance of an object that has lost Helm's mark.
	declaredBy map[ref]*tracked
	// due are the instances that the announcer must look at.
	due sets.Set[*tracked]
	// wasStale says that the announcer has passed the binding over.
	wasStale bool
}

func newBinding(c *cluster, workspace, namespace string) *binding {
	ctx, stop := context.WithCancel(c.ctx)
	b := &binding{
		cluster: c, workspace: workspace, namespace: namespace, startedAt: time.Now(), stop: stop,
		instances: map[string]*tracked{}, declaredBy: map[ref]*tracked{}, due: sets.New[*tracked](),
	}
	b.reader = reader{ctx: ctx, binding: b, locate: func(ctx context.Context) (access.Place, error) {
		return c.access.Locate(ctx, workspace, c.name, access.TokenLifetime)
	}}
	b.records = clustercache.NewRecords(namespace, func(ctx context.Context) (*kube.Clients, error) {
		place, err := b.reader.locate(ctx)
		if err != nil {
			return nil, err
		}
		return kube.NewClients(place.Config)
	})
	b.records.OnChange(b.recordChanged)
	go b.records.Run(ctx)
	return b
}

// confirmed is the latest time at which the cluster's watches and that of the records were all known to be current.
// In a namespace that is gone the tenant may watch nothing, and there is nothing to see.
func (b *binding) confirmed() time.Time {
	confirmed := b.cluster.watches.Confirmed()
	if records := b.records.Confirmed(); records.Before(confirmed) && b.cluster.watches.HasNamespace(b.namespace) {
		return records
	}
	return confirmed
}

// track takes an instance's row, and its notes as they are stored.
func (b *binding) track(row instance.Record, stored notes) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.instances[row.Name]
	if t == nil || t.row.ID != row.ID {
		b.forget(t)
		t = &tracked{row: row, untold: Everything}
		b.instances[row.Name] = t
		b.touch(t)
	}
	changed := !t.row.UpdatedAt.Equal(row.UpdatedAt) || t.row.Status != row.Status || t.row.ResumeTo != row.ResumeTo
	if t.row = row; changed {
		b.tell(t, Records|Workloads)
	}
	if t.notes.merge(stored) {
		b.touch(t)
	}
}

// keepOnly forgets the other instances, and takes its own out of ids. It returns how many are left.
func (b *binding) keepOnly(ids sets.Set[string]) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, t := range b.instances {
		if !ids.Has(t.row.ID) {
			b.forget(t)
		}
		ids.Delete(t.row.ID)
	}
	return len(b.instances)
}

func (b *binding) forget(t *tracked) {
	if t != nil {
		b.declare(t, nil)
		b.due.Delete(t)
		delete(b.instances, t.row.Name)
	}
}

func (b *binding) declare(t *tracked, objects []declared) {
	for _, d := range t.declared {
		if b.declaredBy[d.ref] == t {
			delete(b.declaredBy, d.ref)
		}
	}
	for _, d := range objects {
		b.declaredBy[d.ref] = t
	}
	t.declared = objects
}

// touch is all that an event costs: the facts are gathered when someone needs them.
func (b *binding) touch(t *tracked) {
	if t.outdated, t.changedAt = true, time.Now(); b.instances[t.row.Name] == t {
		b.due.Insert(t)
	}
}

func (b *binding) tell(t *tracked, parts Part) {
	b.touch(t)
	if parts != Pods && time.Since(b.confirmed()) > maxAge {
		t.untold |= parts
	}
	b.cluster.feed.publish(changeOf(t.row, parts))
}

func (b *binding) allChanged(parts Part) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, t := range b.instances {
		b.tell(t, parts)
	}
}

func (b *binding) recordChanged(change informer.Change) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, object := range []any{change.Before, change.After} {
		if record, _ := object.(*clustercache.Record); record != nil && b.instances[record.Release] != nil {
			b.tell(b.instances[record.Release], Records)
		}
	}
}

// objectChanged takes an object with its owners. deleted says that this is its last state.
func (b *binding) objectChanged(chain []clustercache.Object, deleted bool) {
	object, release, parts := chain[0], clustercache.ReleaseOf(chain), Workloads
	b.mu.Lock()
	defer b.mu.Unlock()
	declaring := b.declaredBy[refTo(chain[len(chain)-1])]
	t := cmp.Or(b.instances[release], declaring)
	if t == nil {
		return
	}
	own := len(object.GetOwnerReferences()) == 0 && (declaring == t || workload.AppliedBy(object) != "")
	// A time to live may remove a Job before its facts are gathered.
	if own && mayEnd(object) {
		t.saw(refTo(object), sight(object, deleted))
	}
	if object.From.Kind == workload.PodKind {
		if parts = Pods; own {
			parts |= Workloads
		}
	}
	if b.tell(t, parts); declaring != nil && declaring != t {
		b.tell(declaring, parts)
	}
}
