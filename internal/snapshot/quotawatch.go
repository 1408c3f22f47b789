package snapshot

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/kube/informer"
)

// Quotas returns the ResourceQuotas of all namespaces, in no order, from a watch that the first call starts.
// They are shared, and one that has not changed is the same pointer.
func (w *Watcher) Quotas(ctx context.Context) (all []*corev1.ResourceQuota, _ error) {
	watch := w.quotaWatch()
	err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		if watch.Synced() {
			return true, nil
		}
		return false, watch.Failure()
	})
	if err != nil {
		return nil, fmt.Errorf("the cluster's quotas are still loading: %w", err)
	}
	for _, quota := range watch.List() {
		all = append(all, quota.(*corev1.ResourceQuota))
	}
	return all, nil
}

func (w *Watcher) quotaWatch() *informer.Informer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.quotas == nil {
		w.quotas = informer.New(w.live.core.ResourceQuotas(""), informer.Options{Example: &corev1.ResourceQuota{}, Trim: func(object runtime.Object) metav1.Object {
			quota := object.(*corev1.ResourceQuota)
			quota.ManagedFields, quota.Annotations = nil, nil
			return quota
		}})
		go w.quotas.Run(w.ctx)
	}
	return w.quotas
}
