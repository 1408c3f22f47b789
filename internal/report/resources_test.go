package report_test

import (
	"testing"

	"github.com/berth-sh/berth/internal/report"
)

func TestQuotaKeysInPlainWords(t *testing.T) {
	for want, got := range map[string]string{
		"CPU and GPUs and count/jobs.batch": report.Resources("limits.cpu", "requests.cpu", "requests.nvidia.com/gpu", "count/jobs.batch"),
		"4 more CPUs":                       report.More("4", "requests.cpu"),
		"1 more CPU":                        report.More("1", "cpu"),
		"500m more CPU in limits":           report.More("500m", "limits.cpu"),
		"1 more GPU":                        report.More("1", "requests.nvidia.com/gpu"),
		"2000 MiB more GPU memory":          report.More("2000", "limits.nvidia.com/gpumem"),
		"2 more secrets":                    report.More("2", "secrets"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
