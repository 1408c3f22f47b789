package memory

import (
	"bytes"
	"context"
	"runtime"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestTheServerGivesItsGarbageBack(t *testing.T) {
	b := New(4 << 30)
	go b.Run(t.Context())
	until := func(what string, reached func(used int64) bool) {
		t.Helper()
		if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return reached(b.Stats().Used), nil }) != nil {
			t.Fatalf("%s: the budget counts %d MiB", what, b.Stats().Used/mib)
		}
	}
	until("at first", func(used int64) bool { return used > 0 })
	_, release, err := b.Take(t.Context(), LargeRequests, "a", 300*mib)
	if err != nil {
		t.Fatal(err)
	}
	body := bytes.Repeat([]byte("x"), 300*mib)
	until("with a body", func(used int64) bool { return used > 300*mib })
	runtime.KeepAlive(body)
	release()
	until("after it", func(used int64) bool { return used < 100*mib })
}
