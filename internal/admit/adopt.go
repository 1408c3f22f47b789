package admit

import (
	"context"

	"github.com/berth-sh/berth/internal/instance"
)

// Adopt makes an instance of a Helm release. key is an optional Idempotency-Key.
func (s *Deployments) Adopt(ctx context.Context, ref instance.Ref, key string, request instance.AdoptRequest) (instance.Instance, error) {
	repeat := keyOf(ctx, key, instance.Adopt, ref, request)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		return s.Helm.Adopt(ctx, ref, request, func(ctx context.Context, adopted instance.Instance) error {
			return s.keys.remember(ctx, repeat, adopted)
		})
	})
}
