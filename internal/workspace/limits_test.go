package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"pgregory.net/rapid"

	"github.com/berth-sh/berth/internal/fault"
)

// policyOf takes settings such as "container.max.cpu=8 quota.pods=3".
func policyOf(settings string) Policy {
	p := Policy{Quota: Amounts{}}
	for setting := range strings.FieldsSeq(settings) {
		path, amount, _ := strings.Cut(setting, "=")
		if key, ok := strings.CutPrefix(path, "quota."); ok {
			p.Quota[key] = amount
			continue
		}
		parts := strings.SplitN(path, ".", 3)
		list := p.Limits.Lists()[parts[0]+"."+parts[1]]
		if *list == nil {
			*list = Amounts{}
		}
		(*list)[parts[2]] = amount
	}
	return p
}

func TestDefaultsStaySmall(t *testing.T) {
	for settings, want := range map[string]string{
		"container.max.cpu=8":                                   "map[cpu:100m] map[cpu:8]",
		"container.max.cpu=8 pod.min.cpu=1":                     "map[cpu:1] map[cpu:8]",
		"container.max.cpu=50m":                                 "map[cpu:50m] map[cpu:50m]",
		"container.max.cpu=8 container.min.cpu=250m":            "map[cpu:250m] map[cpu:8]",
		"container.max.cpu=8 container.defaultRequest.cpu=1":    "map[cpu:1] map[cpu:8]",
		"container.max.cpu=8 quota.limits.cpu=16":               "map[cpu:100m] map[cpu:500m]",
		"container.max.cpu=8 container.maxRatio.cpu=2":          "map[cpu:100m] map[cpu:200m]",
		"container.defaultLimit.memory=4Gi":                     "map[memory:128Mi] map[memory:4Gi]",
		"container.defaultLimit.cpu=2 container.maxRatio.cpu=4": "map[cpu:500m] map[cpu:2]",
		"container.max.memory=64Gi":                             "map[memory:128Mi] map[memory:64Gi]",
		"container.max.ephemeral-storage=100Gi":                 "map[ephemeral-storage:64Mi] map[ephemeral-storage:100Gi]",
		"container.max.nvidia.com/gpu=2":                        "map[nvidia.com/gpu:0] map[nvidia.com/gpu:0]",
		"pod.max.nvidia.com/gpu=2":                              "map[nvidia.com/gpu:0] map[nvidia.com/gpu:0]",
		"quota.cpu=4":                                           "map[cpu:100m] map[]",
		"":                                                      "map[] map[]",
	} {
		container := must(must(policyOf(settings).normalised(Policy{})).limitRange(metav1.ObjectMeta{})).Spec.Limits[0]
		if got := fmt.Sprint(amountsOf(container.DefaultRequest), amountsOf(container.Default)); got != want {
			t.Errorf("%s: the default request and limit are %s, want %s", settings, got, want)
		}
	}
}

func TestAContainerWithoutResourcesFitsAnyBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"cpu", "memory"}).Draw(t, "resource")
		unit := map[string]string{"cpu": "m", "memory": "Mi"}[name]
		least := rapid.IntRange(1, 2000).Draw(t, "min")
		var settings []string
		for _, setting := range []string{
			fmt.Sprintf("container.min.%s=%d%s", name, least, unit),
			fmt.Sprintf("container.max.%s=%d%s", name, rapid.IntRange(least, 9000).Draw(t, "max"), unit),
			fmt.Sprintf("pod.max.%s=%d%s", name, rapid.IntRange(9000, 20000).Draw(t, "pod"), unit),
			fmt.Sprintf("%s.maxRatio.%s=%d", rapid.SampledFrom([]string{"container", "pod"}).Draw(t, "of"), name, rapid.IntRange(1, 10).Draw(t, "ratio")),
			fmt.Sprintf("quota.limits.%s=90000%s", name, unit),
		} {
			if rapid.Bool().Draw(t, setting) {
				settings = append(settings, setting)
			}
		}
		limitRange := must(policyOf(strings.Join(settings, " ")).limitRange(metav1.ObjectMeta{}))
		pod := &core.Pod{Spec: core.PodSpec{Containers: []core.Container{{Name: "app"}}}}
		check(limitranger.PodMutateLimitFunc(limitRange, pod))
		if err := limitranger.PodValidateLimitFunc(limitRange, pod); err != nil {
			t.Fatal(err)
		}
		if request := limitRange.Spec.Limits[0].DefaultRequest[corev1.ResourceName(name)]; request.Cmp(must(Amounts{name: fmt.Sprint(max(least, 128), unit)}.parse(""))[corev1.ResourceName(name)]) > 0 {
			t.Fatalf("the default request is %s", &request)
		}
	})
}

func TestSlipsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"container.max.cpu=-1":                                        "a container's maximum for cpu: -1 is negative",
		"claim.min.storage=-1Gi":                                      "is negative",
		"quota.nvidia.com/gpumem=40Gi":                                "did you mean 40960?",
		"quota.limits.nvidia.com/gpumem=40G":                          "did you mean 40000?",
		"quota.nvidia.com/gpumem=42949672960":                         "did you mean 40960?",
		"container.max.nvidia.com/gpumem=40":                          "did you mean 40960?",
		"quota.storage=200":                                           "means 200 bytes: did you mean 200Gi",
		"claim.max.storage=200":                                       "means 200 bytes",
		"quota.limits.memory=512m":                                    "or 512Mi?",
		"container.defaultLimit.ephemeral-storage=10":                 "means 10 bytes",
		"quota.fast.storageclass.storage.k8s.io/requests.storage=500": "means 500 bytes",
		"quota.cpu=16Gi":                                              "did you mean 16 CPUs",
		"container.defaultRequest.cpu=100":                            "did you mean 100m?",
		"container.max.cpu=500":                                       "did you mean 500m?",
		"quota.nvidia.com/gpu=2Gi":                                    "is not a count",
		"quota.amd.com/gpu=0.5":                                       "is not a count",
		"quota.pods=1Ki":                                              "is not a count",
		"container.maxRatio.memory=4Gi":                               "a ratio is a plain number",
		"quota.limits.nvidia.com/gpu=2":                               "only as requests.nvidia.com/gpu",
	} {
		_, err := policyOf(settings).normalised(Policy{})
		if err == nil {
			t.Fatalf("%s is accepted", settings)
		}
		wantError(t, err, fault.Invalid, want)
	}
	must(policyOf("quota.cpu=2000 quota.memory=1.5Ti quota.storage=0 quota.nvidia.com/gpumem=40k quota.pods=1k quota.limits.nvidia.com/gpucores=50 " +
		"quota.gpu.intel.com/memory.max=16Gi container.max.cpu=192 container.min.memory=1M container.maxRatio.cpu=1.5").normalised(Policy{}))
}

func TestAStoredSlipOnlyWarns(t *testing.T) {
	stored := policyOf("quota.requests.storage=200")
	changed := must(policyOf("quota.requests.storage=200 quota.pods=5").normalised(stored))
	if slips := changed.slips(); len(slips) != 1 || slips[0].Field != "quota.requests.storage" {
		t.Errorf("got %v", slips)
	}
}

func TestGrantsAreSpeltOrRefused(t *testing.T) {
	got := must(Grants{Taints: []string{"b=c:NoSchedule", " a", "a"}, AllowFrom: []string{"10.1.2.3/16", "lab"}, Unlimited: []string{"amd.com/gpu"}, Hosts: []string{"*.Example.com"}}.Spelt())
	want := Grants{Taints: []string{"a", "b=c"}, AllowFrom: []string{"10.1.0.0/16", "lab"}, Unlimited: []string{"requests.amd.com/gpu"}, Hosts: []string{"*.example.com"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	// A comma would make two grants of one on the namespace.
	for _, bad := range []Grants{
		{Taints: []string{"a,*"}}, {Taints: []string{""}}, {Taints: []string{"a:Never"}}, {PriorityClasses: []string{"a,*"}}, {Kinds: []string{"*"}}, {Kinds: []string{"*.apps"}},
		{ExternalIPs: []string{"10.0.0.0/8"}}, {AllowFrom: []string{"10.0.0.1"}}, {Hosts: []string{"a.*.com"}}, {Unlimited: []string{"cpu"}},
	} {
		if _, err := bad.Spelt(); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%+v: %v", bad, err)
		}
	}
}
