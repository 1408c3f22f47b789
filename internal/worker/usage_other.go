//go:build !linux

package worker

import "time"

// UsageOf is zero, since there is no /proc to read it from.
func UsageOf(int) Usage { return Usage{} }

func cpuOf(int) (time.Duration, bool) { return 0, false }
