package wording_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/wording"
)

func TestAmountsInPlainWords(t *testing.T) {
	q := resource.MustParse
	for want, got := range map[string]string{
		"CPU, GPUs and count/jobs.batch":     wording.Resources("limits.cpu", "requests.cpu", "requests.nvidia.com/gpu", "count/jobs.batch"),
		"less CPU and memory and fewer GPUs": wording.Less("cpu", "nvidia.com/gpu", "memory"),
		"4 more CPUs":                        wording.More("requests.cpu", q("4")),
		"1 more CPU":                         wording.More("cpu", q("1000m")),
		"500m more CPU in limits":            wording.More("limits.cpu", q("0.5")),
		"1 more GPU":                         wording.More("requests.nvidia.com/gpu", q("1")),
		"2000 MiB more GPU memory":           wording.More("limits.nvidia.com/gpumem", q("2k")),
		"2 more secrets":                     wording.More("secrets", q("2")),
		"12 CPUs":                            wording.Amount("cpu", q("12")),
		"1536Mi of memory":                   wording.Amount("memory", q("1.5Gi")),
		"2G":                                 wording.Quantity("fast.storageclass.storage.k8s.io/requests.storage", q("2000000000")),
		"0":                                  wording.Quantity("memory", q("0Gi")),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
