package workspace

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestWhichQuotasOpenAShareOfACard(t *testing.T) {
	share := corev1.ResourceList{"nvidia.com/gpumem": resource.MustParse("8000")}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: share}}}}}
	for quota, want := range map[string]bool{
		"quota.requests.nvidia.com/gpu=1":                                        true,
		"quota.requests.nvidia.com/gpumem=8000":                                  true,
		"quota.requests.nvidia.com/gpu=0":                                        false,
		"quota.requests.amd.com/gpu=1":                                           false,
		"quota.requests.nvidia.com/gpu=0 quota.requests.nvidia.com/mig-1g.5gb=2": false,
	} {
		refusals := Binding{Policy: policyOf(quota)}.terms(offer{}).JudgePod(pod, nil, nil)
		if open := len(refusals) == 0; open != want {
			t.Errorf("%s: open is %t, want %t", quota, open, want)
		}
	}
}
