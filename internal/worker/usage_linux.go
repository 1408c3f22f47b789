package worker

import (
	"time"

	"github.com/prometheus/procfs"
)

// UsageOf is zero for a process that does not exist.
func UsageOf(pid int) Usage {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Usage{}
	}
	pages, _ := process.Statm() // It may just have ended.
	return Usage{Resident: int64(pages.ResidentBytes()), Private: int64(pages.ResidentBytes() - pages.SHRBytes())}
}

func cpuOf(pid int) (time.Duration, bool) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, false
	}
	stat, err := process.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), err == nil
}
