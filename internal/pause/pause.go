// Package pause sleeps for as long as a context lasts.
package pause

import (
	"context"
	"time"
)

// For reports whether the time passed before ctx ended.
func For(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
