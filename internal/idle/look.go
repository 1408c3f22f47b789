package idle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/gpuuse"
	"github.com/berth-sh/berth/internal/instance"
)

// loadTime bounds the wait for a cluster's watches.
const loadTime = 30 * time.Second

// look is one view of a cluster's pods and of their GPUs' samples.
type look struct {
	at      time.Time
	holders map[types.UID]accelerator.Holder
	// pods are by namespace and release, for the namespaces in which something holds accelerators.
	pods map[string]map[string][]*corev1.Pod
	// samples is nil if there are none, for the reason in missing.
	samples *gpuuse.Samples
	missing string
	uses    map[types.UID]gpuuse.Use
}

// look is nil while the watches are not current.
func (m *Monitor) look(ctx context.Context, cluster string) (*look, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTime)
	defer cancel()
	l := &look{at: db.Now(), holders: map[types.UID]accelerator.Holder{}, pods: map[string]map[string][]*corev1.Pod{}}
	snap, err := m.Caches.Glance(ctx, cluster)
	if err != nil || !snap.KnowsNodes() {
		return nil, err
	}
	namespaces, err := db.All(ctx, m.DB, db.Column[string], `SELECT DISTINCT namespace FROM instances WHERE cluster = $1`, cluster)
	if err != nil {
		return nil, err
	}
	for _, h := range accelerator.Read(snap).Holders() {
		if h.Pod == nil {
			continue
		}
		if l.holders[h.Pod.UID] = h; l.pods[h.Namespace] == nil && slices.Contains(namespaces, h.Namespace) {
			var current bool
			if l.pods[h.Namespace], current = m.Health.PodsByRelease(cluster, h.Namespace); !current {
				return nil, nil
			}
		}
	}
	if len(l.pods) > 0 {
		l.measure(m.samples(ctx, cluster))
	}
	return l, nil
}

// samples gives tenants no more of a failure than that there is one: the rest names the admin's hosts.
func (m *Monitor) samples(ctx context.Context, cluster string) (_ *gpuuse.Samples, missing string) {
	samples, err := m.Sources.Read(ctx, cluster)
	switch {
	case err == nil:
		m.failing.Delete(cluster)
		return samples, ""
	case errors.Is(err, fault.NotFound):
		return nil, err.Error()
	}
	if _, logged := m.failing.LoadOrStore(cluster, true); !logged && !errors.Is(ctx.Err(), context.Canceled) {
		m.Log.Warn("could not read the use of GPUs", "cluster", cluster, "error", err)
	}
	return nil, "the Prometheus of cluster " + cluster + " cannot be read; an admin can see why"
}

func (l *look) measure(samples *gpuuse.Samples, missing string) {
	if l.samples, l.missing = samples, missing; samples != nil {
		l.uses = samples.Measure(slices.Collect(maps.Values(l.holders)), db.Now())
	}
}

// sight is what a look shows of one instance.
type sight struct {
	at        time.Time
	resources map[string]Amount
	// held and used are in cards.
	held, used float64
	missing    string
	// idle says that all of its cards are measured up to through, and do nothing.
	idle    bool
	through time.Time
	holders []string
	// stayedIdle is gpuuse.Use.StayedIdle for the whole instance.
	stayedIdle func(since, through time.Time) bool
}

func (l *look) of(r instance.Record) sight {
	pods := slices.SortedFunc(slices.Values(l.pods[r.Namespace][r.Name]), func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	s := sight{at: l.at, resources: map[string]Amount{}, idle: true}
	var uses []gpuuse.Use
	for _, pod := range pods {
		if h, holds := l.holders[pod.UID]; holds {
			use := gpuuse.Use{Missing: l.missing, Unmeasured: 1}
			if l.samples != nil {
				use = l.uses[pod.UID]
			}
			s.add(h, use)
			uses = append(uses, use)
		}
	}
	s.stayedIdle = func(since, through time.Time) bool {
		// A Job may have come and gone since the last reading.
		used := func(pod *corev1.Pod) bool {
			return l.samples.UsedBy(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, since)
		}
		return !slices.ContainsFunc(uses, func(use gpuuse.Use) bool { return !use.StayedIdle(since, through) }) && !slices.ContainsFunc(pods, used)
	}
	return s
}

func (s *sight) add(h accelerator.Holder, use gpuuse.Use) {
	for _, amount := range h.Amounts {
		sum := s.resources[string(amount.Resource)]
		s.resources[string(amount.Resource)] = Amount{sum.Held + amount.Cards, sum.Idle + amount.Cards*use.Idle, sum.Unmeasured + amount.Cards*use.Unmeasured}
	}
	s.held, s.used = s.held+h.Amounts.Cards(), s.used+h.Amounts.Cards()*use.Used
	s.missing, s.idle = cmp.Or(s.missing, use.Missing), s.idle && use.Idle == 1
	if s.holders = append(s.holders, string(h.Pod.UID)); len(s.holders) == 1 || use.Through.Before(s.through) {
		s.through = use.Through
	}
}
