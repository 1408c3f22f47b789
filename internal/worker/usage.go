package worker

import "time"

// Usage is the memory that a process holds, in bytes. Only Linux tells the first two; elsewhere they are zero.
type Usage struct {
	// Resident includes the pages of the program, which all its processes share, and Private leaves them out.
	Resident, Private int64
	// Sent is a worker's largest message so far, which its parent has had to hold and decode.
	Sent int64
}

// Usage is zero once the worker has ended.
func (p *Process) Usage() Usage {
	usage := UsageOf(p.Pid())
	usage.Sent = p.largest.Load()
	return usage
}

// CPU is the processor time that the worker has used so far. Only Linux tells it.
func (p *Process) CPU() (_ time.Duration, known bool) { return cpuOf(p.Pid()) }
