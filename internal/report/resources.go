package report

import (
	"cmp"
	"slices"
	"strings"
)

// resourceNouns are people's words for the keys of a quota.
var resourceNouns = map[string]string{
	"cpu": "CPU", "nvidia.com/gpu": "GPUs", "nvidia.com/gpumem": "GPU memory", "nvidia.com/gpucores": "GPU cores",
	"memory": "memory", "storage": "storage", "ephemeral-storage": "ephemeral storage",
	"persistentvolumeclaims": "claims", "services.loadbalancers": "load balancers", "services.nodeports": "node ports",
}

func resourceNoun(key string) string {
	if class, ok := strings.CutSuffix(key, ".deviceclass.resource.k8s.io/devices"); ok {
		return class + " devices"
	}
	return cmp.Or(resourceNouns[strings.TrimPrefix(strings.TrimPrefix(key, "requests."), "limits.")], key)
}

// Resources names what quota keys count, as in "CPU and GPUs". A key with no plainer name stands for itself.
func Resources(keys ...string) string {
	var nouns []string
	for _, key := range keys {
		if noun := resourceNoun(key); !slices.Contains(nouns, noun) {
			nouns = append(nouns, noun)
		}
	}
	return strings.Join(nouns, " and ")
}

// More words a further amount under a quota key, as in "4 more CPUs" or "1Gi more memory in limits".
func More(amount, key string) string {
	noun := resourceNoun(key)
	switch {
	case noun == key:
		return amount + " more " + key
	case noun == "GPU memory":
		return amount + " MiB more " + noun
	case amount == "1":
		noun = strings.TrimSuffix(noun, "s")
	case noun == "CPU" && strings.Trim(amount, "0123456789") == "":
		noun = "CPUs"
	}
	if strings.HasPrefix(key, "limits.") && !strings.Contains(key, "/") {
		noun += " in limits"
	}
	return amount + " more " + noun
}
