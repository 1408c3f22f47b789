package sandboxtest

import (
	"testing"

	"github.com/berth-sh/berth/internal/sandbox"
)

// StartPrometheus gives one test a real Prometheus that scrapes made-up series of the cluster's GPUs. Its Stop causes an outage.
func (c *Cluster) StartPrometheus(t testing.TB) *sandbox.Sandbox {
	t.Helper()
	s, err := sandbox.StartPrometheus(t.Context(), c.Info, t.TempDir())
	must(t, err)
	t.Cleanup(s.Stop)
	return s
}
