package limits

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestContradictions(t *testing.T) {
	const refused = ", so a pod that relies on the defaults is refused"
	tests := map[string]struct {
		limits, quota string
		want          []Contradiction
	}{
		"consistent": {
			limits: `[{type: Container, max: {cpu: 2}, default: {cpu: 1}, defaultRequest: {cpu: 500m}, maxLimitRequestRatio: {cpu: 2}}, {type: Pod, max: {cpu: 2}}]`,
			quota:  `{hard: {limits.cpu: 1, requests.cpu: 500m}}`,
		},
		"default above the pod's maximum": {
			limits: `[{type: Container, default: {memory: 2Gi}}, {type: Pod, max: {memory: 1Gi}}]`,
			want:   []Contradiction{{"the container's default memory limit of 2Gi is above the pod's maximum of 1Gi" + refused, "spec.limits[0].default[memory]"}},
		},
		"a maximum becomes the default": {
			limits: `[{type: Pod, max: {cpu: 2}}, {type: Container, max: {cpu: 4}}]`,
			want:   []Contradiction{{"the container's maximum cpu of 4 is above the pod's maximum of 2" + refused, "spec.limits[1].max[cpu]"}},
		},
		"as the API server stores that": {
			limits: `[{type: Pod, max: {cpu: 2}}, {type: Container, max: {cpu: 4}, default: {cpu: 4}, defaultRequest: {cpu: 4}}]`,
			want:   []Contradiction{{"the container's maximum cpu of 4 is above the pod's maximum of 2" + refused, "spec.limits[1].max[cpu]"}},
		},
		"maximum out of reach": {
			limits: `[{type: Container, max: {cpu: 4}, default: {cpu: 1}}, {type: Pod, max: {cpu: 2}}]`,
			want:   []Contradiction{{"the container's maximum cpu of 4 is above the pod's maximum of 2, so no container can reach it", "spec.limits[0].max[cpu]"}},
		},
		"defaults outside the ratio": {
			limits: `[{type: Container, default: {cpu: 1}, defaultRequest: {cpu: 100m}, maxLimitRequestRatio: {cpu: 2500m}}]`,
			want: []Contradiction{{
				"the container's default cpu limit of 1 is 10 times the default request of 100m, above the container's maximum ratio of 2.5" + refused,
				"spec.limits[0].default[cpu]",
			}},
		},
		"default above the quota": {
			limits: `[{type: Container, defaultRequest: {cpu: 3}}]`,
			quota:  `{hard: {requests.cpu: 2}}`,
			want:   []Contradiction{{"the container's default cpu request of 3 is above the quota of 2 for requests.cpu" + refused, "spec.limits[0].defaultRequest[cpu]"}},
		},
		"scoped quota": {
			limits: `[{type: Container, defaultRequest: {cpu: 3}}]`,
			quota:  `{hard: {requests.cpu: 2}, scopes: [Terminating]}`,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var limitRange corev1.LimitRange
			var quota corev1.ResourceQuota
			if err := yaml.UnmarshalStrict([]byte(test.limits), &limitRange.Spec.Limits); err != nil {
				t.Fatal(err)
			}
			if err := yaml.UnmarshalStrict([]byte(test.quota), &quota.Spec); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, Contradictions(&limitRange, &quota)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
