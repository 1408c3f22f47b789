package differential

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// churn counts, by namespace, the deleted workers of Ray groups over several hosts. KubeRay deletes
// such a group if one of its pods is refused, and makes it again, so the namespace is never still.
type churn struct {
	sync.Mutex
	deleted map[string]int
}

func (c *churn) count(deleted any) {
	if pod, ok := deleted.(*corev1.Pod); ok && pod.Labels["ray.io/worker-group-replica-name"] != "" {
		c.Lock()
		defer c.Unlock()
		c.deleted[pod.Namespace]++
	}
}

func (c *churn) reset(namespace string) {
	c.Lock()
	defer c.Unlock()
	delete(c.deleted, namespace)
}

// endless is true after more deletions than the largest generated cluster has workers.
func (c *churn) endless(namespace string) bool {
	c.Lock()
	defer c.Unlock()
	return c.deleted[namespace] > 15
}
