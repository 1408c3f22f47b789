//go:build !linux

package worker

// capMemory leaves the limit to watchMemory: only Linux counts mapped memory against RLIMIT_DATA.
func capMemory(int64) error { return nil }
