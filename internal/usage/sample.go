package usage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/price"
	"github.com/berth-sh/berth/internal/snapshot"
)

const (
	// maxGap bounds what one sample stands for. Of a longer outage the rest goes uncounted, rather than guessed.
	maxGap = 5 * time.Minute
	// readTime bounds the wait for a cluster.
	readTime = 45 * time.Second
	// useLock also keeps prices from changing during a sample.
	useLock = "daily use"
)

// holder is who is charged.
type holder struct{ workspace, instance, deployer string }

// holdings are the requests of pods that are on a node, and the devices that are allocated to claims.
type holdings map[holder]price.Held

// Sample charges each workspace what it holds on a cluster now, for the time since that cluster's last sample.
// Any number of replicas may call it, at any rate: no moment is counted twice.
func (m *Meter) Sample(ctx context.Context, cluster string) error {
	held, err := m.holdings(ctx, cluster)
	if err != nil {
		return err
	}
	return m.charge(ctx, cluster, held, db.Now())
}

func (m *Meter) holdings(ctx context.Context, cluster string) (holdings, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	bindings, err := m.Workspaces.BindingsOn(ctx, cluster)
	if err != nil || len(bindings) == 0 {
		return nil, err
	}
	whose := attribution{workspaces: map[string]string{}}
	for _, binding := range bindings {
		whose.workspaces[binding.Namespace] = binding.Workspace
	}
	state, err := m.Caches.State(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if state.Stale() != "" || !state.KnowsNodes() {
		return nil, fault.Unavailable.Errorf("cluster %s: its nodes and pods cannot be read now", cluster)
	}
	if whose.deployers, err = m.Deployers(ctx, cluster); err != nil {
		return nil, err
	}
	if len(whose.deployers) > 0 {
		whose.releaseOf = m.Releases(ctx, cluster)
	}
	return whose.holdings(state, func(pod *corev1.Pod) *corev1.Pod { return m.whole(ctx, cluster, pod) }), nil
}

// whole asks for a pod as the cluster has it, and settles for the watched one.
func (m *Meter) whole(ctx context.Context, cluster string, pod *corev1.Pod) *corev1.Pod {
	watcher, err := m.Caches.Watcher(ctx, cluster)
	if err != nil {
		return pod
	}
	if read, err := watcher.Clients.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{ResourceVersion: "0"}); err == nil {
		return read
	}
	return pod
}

// attribution finds the holders of a cluster's pods.
type attribution struct {
	// workspaces are by namespace.
	workspaces map[string]string
	releaseOf  func(*corev1.Pod) string
	deployers  map[Release]string
}

// holdings calls whole for a pod that is being resized, since the watch does not keep what it holds meanwhile.
func (a attribution) holdings(state *snapshot.Snapshot, whole func(*corev1.Pod) *corev1.Pod) holdings {
	all := holdings{}
	of := func(namespace string, pod *corev1.Pod) price.Held {
		who := a.holderOf(namespace, pod)
		if all[who] == nil {
			all[who] = price.Held{}
		}
		return all[who]
	}
	for pod := range state.BoundPods() {
		switch {
		case a.workspaces[pod.Namespace] == "":
		case snapshot.IsResizing(pod):
			of(pod.Namespace, pod).AddPods(whole(pod), 1)
		default:
			of(pod.Namespace, pod).AddPods(pod, 1)
		}
	}
	for _, cards := range accelerator.Read(state).Holders() {
		if a.workspaces[cards.Namespace] != "" {
			of(cards.Namespace, cards.Pod).AddCards(cards.Amounts)
		}
	}
	return all
}

// holderOf takes a nil pod for a claim that has none.
func (a attribution) holderOf(namespace string, pod *corev1.Pod) holder {
	who := holder{workspace: a.workspaces[namespace]}
	if pod != nil && len(a.deployers) > 0 {
		release := a.releaseOf(pod)
		if deployer, isInstance := a.deployers[Release{namespace, release}]; isInstance {
			who.instance, who.deployer = release, deployer
		}
	}
	return who
}

func (m *Meter) charge(ctx context.Context, cluster string, held holdings, now time.Time) error {
	return m.DB.Locked(ctx, useLock, func(ctx context.Context) error {
		last := now
		if err := m.DB.Row(ctx, `SELECT sampled_at FROM use_samples WHERE cluster = $1`, cluster).Scan(&last); err != nil && !db.IsMissing(err) {
			return err
		}
		hours := min(now.Sub(last), maxGap).Hours()
		if hours < 0 { // Another replica was quicker, or its clock is ahead.
			return nil
		}
		if err := m.add(ctx, cluster, now.Format(time.DateOnly), held, hours); err != nil {
			return err
		}
		_, err := m.DB.Exec(ctx, `INSERT INTO use_samples (cluster, sampled_at) VALUES ($1, $2) ON CONFLICT (cluster) DO UPDATE SET sampled_at = $2`, cluster, now)
		return err
	})
}

// rowsAtOnce spares a cluster with thousands of instances a round trip for each.
const rowsAtOnce = 25

func (m *Meter) add(ctx context.Context, cluster, day string, held holdings, hours float64) error {
	prices, err := m.prices().Get(ctx, cluster)
	if err != nil || hours == 0 {
		return err
	}
	var rows [][]any
	for who, items := range held {
		for item, amount := range items {
			each, currency := prices.Of(item), prices.Currency
			if each == nil {
				currency = ""
			}
			rows = append(rows, []any{who.workspace, who.instance, who.deployer, string(item.Resource), item.Type, amount * hours, each, currency})
		}
	}
	for some := range slices.Chunk(rows, rowsAtOnce) {
		args, values := []any{day, cluster, prices.Edition}, make([]string, len(some))
		for i, row := range some {
			values[i] = fmt.Sprintf("($1, $2, $3, coalesce((SELECT created_at FROM workspaces WHERE name = $%d), '1970-01-01 00:00:00')", len(args)+1)
			for _, cell := range row {
				args = append(args, cell)
				values[i] += fmt.Sprint(", $", len(args))
			}
			values[i] += ")"
		}
		if _, err := m.DB.Exec(ctx, `INSERT INTO daily_use (day, cluster, edition, founded, workspace, instance, deployer, resource, accelerator, hours, price, currency)
			VALUES `+strings.Join(values, ", ")+` ON CONFLICT (day, workspace, instance, deployer, cluster, resource, accelerator, edition, founded)
			DO UPDATE SET hours = daily_use.hours + excluded.hours`, args...); err != nil {
			return err
		}
	}
	return nil
}
