package queue

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// catalog reads what admins have set up: queues, cohorts and flavors. It is void once one of them changes.
type catalog struct {
	api     *apiserver.Server
	flavors map[string]Flavor
	// queues are the ClusterQueues that admit workloads, each in its tree. They are read when first needed.
	queues map[string]*node
}

// get reads an object without which Kueue admits nothing. The field is the workload's that leads to it.
func get[T any](api *apiserver.Server, kind schema.GroupKind, namespace, name, field string) (*T, error) {
	if object := api.Get(kind, namespace, name); object != nil {
		return snapshot.As[T](object)
	}
	missing := cause.Cause{Rule: cause.QueueMissing, Related: cause.Ref{Kind: kind, Namespace: namespace, Name: name}, Fields: []string{field}}
	if !api.Knows(kind, namespace) {
		return nil, unknown(cause.QueueUnread, missing.Related, "")
	}
	if kind == snapshot.LocalQueue || kind == snapshot.WorkloadPriorityClass {
		for _, other := range api.List(kind, namespace) {
			missing = missing.With(cause.Note{Topic: cause.CouldBeNamed, Object: cause.RefTo(other)})
		}
	}
	return nil, never(missing)
}

// resolve finds the ClusterQueue that would admit a workload.
func (c *catalog) resolve(w *Workload) (*node, error) {
	namespace := w.Owner.Namespace
	local, err := get[localQueue](c.api, snapshot.LocalQueue, namespace, w.queue.name, w.queue.path)
	if err != nil {
		return nil, err
	}
	if isStopped(local.Spec.StopPolicy) {
		return nil, stopped(cause.Ref{Kind: snapshot.LocalQueue, Namespace: namespace, Name: w.queue.name}, local.Spec.StopPolicy, w.queue.path)
	}
	object, err := get[quotaObject](c.api, snapshot.ClusterQueue, "", local.Spec.ClusterQueue, w.queue.path)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.checkActive(object, w.queue.path), c.checkNamespace(object, namespace, w.queue.path)); err != nil {
		return nil, err
	}
	if object.parentName() == "" {
		return newNode(object, false), nil
	}
	if !c.api.Knows(snapshot.ClusterQueue, "") || !c.api.Knows(snapshot.Cohort, "") {
		return nil, unknown(cause.QueueUnread, cause.Ref{Kind: snapshot.Cohort, Name: object.parentName()}, "")
	}
	if err := c.readTrees(); err != nil {
		return nil, err
	}
	if c.queues[object.Name] == nil {
		return nil, inactive(object, "CohortCycle", w.queue.path)
	}
	return c.queues[object.Name], nil
}

func stopped(queue cause.Ref, policy, field string) error {
	return never(cause.Cause{Rule: cause.QueueStopped, Related: queue, Detail: policy, Fields: []string{field}})
}

func inactive(q *quotaObject, reason, field string) error {
	return never(cause.Cause{Rule: cause.QueueInactive, Related: q.ref(), Detail: reason, Fields: []string{field}})
}

// checkActive trusts the status only for what the spec cannot tell, since the release may bring the flavor that was missing.
func (c *catalog) checkActive(q *quotaObject, field string) error {
	if isStopped(q.Spec.StopPolicy) {
		return stopped(q.ref(), q.Spec.StopPolicy, field)
	}
	for _, group := range q.Spec.Groups {
		for _, quotas := range group.Flavors {
			if _, err := c.flavor(quotas.Name, field); err != nil {
				return err
			}
		}
	}
	active := meta.FindStatusCondition(q.Status.Conditions, "Active")
	if active != nil && active.Status == metav1.ConditionFalse && active.Reason != "Stopped" && active.Reason != "FlavorNotFound" {
		return inactive(q, active.Reason, field)
	}
	return nil
}

func (c *catalog) flavor(name, field string) (Flavor, error) {
	if known, read := c.flavors[name]; read {
		return known, nil
	}
	object, err := get[struct {
		Spec Flavor `json:"spec"`
	}](c.api, snapshot.ResourceFlavor, "", name, field)
	if err != nil {
		return Flavor{}, err
	}
	c.flavors[name] = object.Spec
	return object.Spec, nil
}

func (c *catalog) checkNamespace(q *quotaObject, name, field string) error {
	// A selector that is left out matches nothing.
	selector, err := metav1.LabelSelectorAsSelector(q.Spec.NamespaceSelector)
	if err != nil || selector.Empty() {
		return err
	}
	namespace := apiserver.Get[corev1.Namespace](c.api, "", name)
	if namespace == nil {
		return unknown(cause.QueueUnread, cause.Ref{Kind: snapshot.Namespace, Name: name}, "")
	}
	if selector.Matches(labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: name})) {
		return nil
	}
	return never(cause.Cause{Rule: cause.QueueSkipsNamespace, Related: q.ref(), Detail: name, Fields: []string{field}})
}

// readTrees links the queues to their cohorts. An inactive queue still lends its quota.
func (c *catalog) readTrees() error {
	if c.queues != nil {
		return nil
	}
	cohorts, queues := map[string]*node{}, map[string]*node{}
	var all []*node
	for _, object := range slices.Concat(c.api.List(snapshot.Cohort, ""), c.api.List(snapshot.ClusterQueue, "")) {
		typed, err := snapshot.As[quotaObject](object)
		if err != nil {
			return noModelOf("a Cohort or ClusterQueue that it cannot read")
		}
		n := newNode(typed, object.GetKind() == snapshot.Cohort.Kind)
		if all = append(all, n); n.isCohort {
			cohorts[n.Name] = n
		}
	}
	for _, n := range all {
		if name := n.parentName(); name != "" {
			if cohorts[name] == nil {
				cohorts[name] = newNode(&quotaObject{}, true)
			}
			n.parent, cohorts[name].children = cohorts[name], append(cohorts[name].children, n)
		}
	}
	for _, n := range all {
		if !n.isCohort && !leadsToCycle(n, len(cohorts)) {
			queues[n.Name] = n
		}
	}
	for _, n := range cohorts {
		if !leadsToCycle(n, len(cohorts)) {
			n.restoreQuotas()
		}
	}
	c.queues = queues
	return nil
}

func leadsToCycle(n *node, cohorts int) bool {
	for steps := 0; n != nil && steps <= cohorts; steps++ {
		n = n.parent
	}
	return n != nil
}
