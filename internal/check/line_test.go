package check_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/wording"
)

// fixtureLine is a fixture's line.yaml.
type fixtureLine struct {
	Ahead   []room.Want
	Expire  []room.Expiry
	cluster *snapshot.Snapshot
}

func (l *fixtureLine) Wants(context.Context) ([]room.Want, error)      { return l.Ahead, nil }
func (l *fixtureLine) Expiries(context.Context) ([]room.Expiry, error) { return l.Expire, nil }

func (l *fixtureLine) Quotas(context.Context) (room.Quotas, error) {
	all, err := snapshot.AllAs[corev1.ResourceQuota](l.cluster.List(snapshot.ResourceQuota, ""))
	quotas := room.Quotas{}
	for _, quota := range all {
		quotas[quota.Namespace] = append(quotas[quota.Namespace], quota)
	}
	return quotas, err
}

func (w want) checkWait(t *testing.T, result *check.Result) {
	var got string
	if wait := result.Report.Wait; wait != nil {
		got = wording.WaitAt(wait, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	}
	if got != w.get("wait") || (got == "") != (result.Want() == nil) {
		t.Errorf("the offer to wait is %q with %+v, want %q", got, result.Want(), w.get("wait"))
	}
}
