// Package inspect reads from a cluster what runs there for a workspace: diagnoses, logs, shares of the quota, and volumes.
package inspect

import (
	"context"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
)

// Inspector reads with the tenant's credentials.
type Inspector struct {
	instance.Store
	Access  access.Locator
	Catalog *catalog.Catalog
	// Turn waits until asker may render a chart.
	Turn func(ctx context.Context, asker string) (_ context.Context, leave func(), _ error)
	// Interruption is what health remembers of an instance's.
	Interruption func(instance.InstanceSummary) (_ diagnose.Interruption, known bool)
}
