package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/cohort"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/wording"
)

// offerLifetime outlasts the time between two repairs, each of which reads the offer afresh.
const offerLifetime = 2 * time.Minute

// offer is the accelerators that a cluster has. It only makes them show: the admission policies refuse those that it misses too.
type offer struct {
	// onNodes are extended resources, without the shares of a card.
	onNodes sets.Set[string]
	// classes are the DeviceClasses, by grant.ClassResource, each with the extended resource that it serves, or "".
	classes map[string]string
	// cards are those of all nodes. Of the shared ones, a node offers each card several times.
	cards  cohort.Counts
	shared sets.Set[string]
	// grows says that the cluster shows signs of an autoscaler.
	grows bool
}

type offerKey struct{ cluster string }

func (w *Workspaces) recentOffer(ctx context.Context, cluster string, client kubernetes.Interface) (offer, error) {
	if recent, ok := w.tokens.Get(offerKey{cluster}); ok {
		return recent.(offer), nil
	}
	return w.freshOffer(ctx, cluster, client)
}

func (w *Workspaces) freshOffer(ctx context.Context, cluster string, client kubernetes.Interface) (offer, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return offer{}, err
	}
	classes, err := client.ResourceV1().DeviceClasses().List(ctx, metav1.ListOptions{})
	if unlessGone(err) != nil {
		return offer{}, err
	}
	found := offer{onNodes: sets.New[string](), classes: map[string]string{}, cards: cohort.Cards(nodes.Items), shared: sharedCards(nodes.Items), grows: grows(ctx, client, nodes.Items)}
	for _, node := range nodes.Items {
		for name, amount := range node.Status.Capacity {
			if !amount.IsZero() && grant.IsAccelerator(string(name)) && !grant.IsShare(string(name)) {
				found.onNodes.Insert(string(name))
			}
		}
	}
	for _, class := range classes.Items {
		found.classes[grant.ClassResource(class.Name)] = ptr.Deref(class.Spec.ExtendedResourceName, "")
	}
	w.tokens.Set(offerKey{cluster}, found, offerLifetime)
	return found, nil
}

// sharedCards leaves out the slices of a card, each of which has memory of its own.
func sharedCards(nodes []corev1.Node) sets.Set[string] {
	shared := sets.New[string]()
	for _, node := range nodes {
		cards := accelerator.Offered(&node)
		for name, units := range node.Status.Allocatable {
			if whole := cards.Of(name).Cards; whole > 0 && whole < units.AsApproximateFloat64() && !strings.Contains(string(name), "/mig-") {
				shared.Insert(string(name))
			}
		}
	}
	return shared
}

// grows only chooses the words of a warning, so an error counts as no.
func grows(ctx context.Context, client kubernetes.Interface, nodes []corev1.Node) bool {
	_, errStatus := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, snapshot.AutoscalerStatus, metav1.GetOptions{})
	errKarpenter := client.Discovery().RESTClient().Get().AbsPath("/apis", snapshot.NodePool.Group).Do(ctx).Error()
	return errStatus == nil || errKarpenter == nil || slices.ContainsFunc(nodes, func(node corev1.Node) bool { return snapshot.MadeOnDemand(&node) })
}

// taints are those that are named after an accelerator.
func (o offer) taints() []string {
	return slices.DeleteFunc(append(o.onNodes.UnsortedList(), slices.Collect(maps.Values(o.classes))...), func(name string) bool { return !grant.IsCard(name) })
}

// accelerators are grant.Terms.Accelerators.
func (p Policy) accelerators(offered offer) (names []string) {
	for _, key := range slices.AppendSeq(slices.Clone(p.Grants.Unlimited), maps.Keys(p.Quota)) {
		name, counts := grant.CountedBy(key)
		if !counts {
			continue
		}
		// A share that is asked for alone takes a whole card's place, which a quota of MIG slices does not count.
		if names = append(names, name); !p.isZero(key) && !grant.IsShare(name) && !strings.Contains(name, "/mig-") {
			names = append(names, grant.Vendor(name))
		}
	}
	// The scheduler turns an extended resource into a claim of its class, which the resource's quota counts too.
	for class, extended := range offered.classes {
		if slices.Contains(names, extended) && !p.isZero(grant.QuotaKey(extended)) {
			names = append(names, class)
		}
	}
	return names
}

func (p Policy) isZero(key string) bool {
	amount, err := resource.ParseQuantity(strings.TrimSpace(p.Quota[key]))
	return err == nil && amount.IsZero()
}

// quotaOn is the quota with a zero for each accelerator on offer that the admin has said nothing about.
func (p Policy) quotaOn(offered offer) Amounts {
	granted, ungranted := p.accelerators(offered), offered.onNodes.Union(sets.KeySet(offered.classes)).Insert(offered.taints()...)
	for class, extended := range offered.classes {
		// A zero for the extended resource would refuse the claims of a class that was granted.
		if slices.Contains(granted, class) && !p.isZero(grant.QuotaKey(class)) {
			ungranted.Delete(extended)
		}
	}
	quota := Amounts{}
	for name := range ungranted.Delete(granted...) {
		if key := grant.QuotaKey(name); len(validation.IsQualifiedName(key)) == 0 {
			quota[key] = "0"
		}
	}
	maps.Copy(quota, p.Quota)
	return quota
}

// countedTwice warns where a device counts under two keys, one of which allows none.
func (p Policy) countedTwice(offered offer) (warnings []BindingWarning) {
	for _, class := range slices.Sorted(maps.Keys(offered.classes)) {
		keys := []string{grant.QuotaKey(class), grant.QuotaKey(offered.classes[class])}
		for i, key := range keys {
			if other := keys[1-i]; p.isZero(key) && p.Quota[other] != "" && !p.isZero(other) {
				warnings = append(warnings, BindingWarning{
					Field: "quota." + key, CommandLine: fmt.Sprintf("`--quota %s=AMOUNT` raises it", key),
					Message: fmt.Sprintf("%s also count as %s, whose quota is 0: raise that too", wording.QuotaNoun(other), wording.QuotaNoun(key)),
				})
			}
		}
	}
	return warnings
}
