package worker

import "syscall"

// capMemory has the kernel refuse what grows too fast for watchMemory. The allowance above the
// limit is for thread stacks and for address space that the runtime has mapped but given back.
func capMemory(limit int64) error {
	var current syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &current); err != nil {
		return err
	}
	allowed := min(current.Cur, 2*uint64(limit)+512<<20)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: allowed, Max: allowed})
}
