package wording

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ResourceNoun is what people call a resource, or a key of a quota.
type ResourceNoun struct {
	Key   string `json:"key" doc:"A resource, or a key of a quota without its prefix requests."`
	Label string `json:"label" doc:"A heading for its amounts"`
	Unit  Unit   `json:"unit" enum:"count,cores,bytes,mebibytes"`
	Main  bool   `json:"main" doc:"Worth showing even where little of it is used"`
	// noun stands in a sentence. A limit has none, and takes that of its resource.
	noun string
}

// Unit is what the amounts of a resource count.
type Unit string

const (
	UnitCount     Unit = "count"
	UnitCores     Unit = "cores"
	UnitBytes     Unit = "bytes"
	UnitMebibytes Unit = "mebibytes"
)

// resourceNouns begins with what people ask about most.
var resourceNouns = []ResourceNoun{
	{"cpu", "CPUs", UnitCores, true, "CPU"},
	{"memory", "Memory", UnitBytes, true, "memory"},
	{"nvidia.com/gpu", "GPUs", UnitCount, true, "GPUs"},
	{"nvidia.com/gpumem", "GPU memory", UnitMebibytes, true, "GPU memory"},
	{"storage", "Storage", UnitBytes, true, "storage"},
	{"limits.cpu", "CPU limits", UnitCores, false, ""},
	{"limits.memory", "Memory limits", UnitBytes, false, ""},
	{"limits.nvidia.com/gpumem", "GPU memory, all cards", UnitMebibytes, false, ""},
	{"pods", "Pods", UnitCount, false, "pods"},
	{"persistentvolumeclaims", "Volumes", UnitCount, false, "claims"},
	{"nvidia.com/gpucores", "GPU cores", UnitCount, false, "GPU cores"},
	{"ephemeral-storage", "Ephemeral storage", UnitBytes, false, "ephemeral storage"},
	{"services.loadbalancers", "Load balancers", UnitCount, false, "load balancers"},
	{"services.nodeports", "Node ports", UnitCount, false, "node ports"},
}

// ResourceNouns is the one list of them, which the API serves to the console.
func ResourceNouns() []ResourceNoun { return slices.Clone(resourceNouns) }

// nounOf gives no unit for a key that has no plainer name, and so stands for itself.
func nounOf(key string) (string, Unit) {
	if class, ok := strings.CutSuffix(key, ".deviceclass.resource.k8s.io/devices"); ok {
		return class + " devices", UnitCount
	}
	name := strings.TrimPrefix(strings.TrimPrefix(key, "requests."), "limits.")
	if i := slices.IndexFunc(resourceNouns, func(known ResourceNoun) bool { return known.Key == name }); i >= 0 {
		return resourceNouns[i].noun, resourceNouns[i].Unit
	}
	return key, ""
}

// These match the keys that have a unit and no noun.
var (
	otherBytes     = regexp.MustCompile(`^(requests[.]|limits[.])?hugepages-|/requests[.]storage$`)
	otherMebibytes = regexp.MustCompile(`/(gpumem|dcumem|vgpu-memory)$`)
)

// UnitOf is the unit of a resource or of a key of a quota, or "" if it is not known.
func UnitOf(key string) Unit {
	switch {
	case otherBytes.MatchString(key):
		return UnitBytes
	case otherMebibytes.MatchString(key):
		return UnitMebibytes
	}
	_, unit := nounOf(key)
	return unit
}

// Resources names what the keys count, as in "CPU and GPUs".
func Resources(keys ...string) string {
	var nouns []string
	for _, key := range keys {
		if noun, _ := nounOf(key); !slices.Contains(nouns, noun) {
			nouns = append(nouns, noun)
		}
	}
	return Enumerate(nouns)
}

// QuotaNoun names what one key of a quota counts, and tells limits from requests.
func QuotaNoun(key string) string {
	noun, unit := nounOf(key)
	if unit != "" && strings.HasPrefix(key, "limits.") {
		return noun + " in limits"
	}
	return strings.TrimPrefix(noun, "requests.")
}

// Less names what there is less of, as in "less CPU and fewer GPUs".
func Less(keys ...string) string {
	byWord := map[string][]string{}
	for _, key := range keys {
		word := "less"
		if _, unit := nounOf(key); unit == UnitCount {
			word = "fewer"
		}
		byWord[word] = append(byWord[word], key)
	}
	var phrases []string
	for _, word := range []string{"less", "fewer"} {
		if len(byWord[word]) > 0 {
			phrases = append(phrases, word+" "+Resources(byWord[word]...))
		}
	}
	return Enumerate(phrases)
}

// Amount words an amount with its noun, as in "12 CPUs" or "4Gi of memory".
func Amount(key corev1.ResourceName, amount resource.Quantity) string {
	number, noun, unit := counted(key, amount)
	if unit == UnitCount || unit == UnitCores {
		return number + " " + noun
	}
	return number + " of " + noun
}

// More words a further amount, as in "4 more CPUs" or "1Gi more memory in limits".
func More(key corev1.ResourceName, amount resource.Quantity) string {
	number, noun, unit := counted(key, amount)
	if unit != "" && strings.HasPrefix(string(key), "limits.") && !strings.Contains(string(key), "/") {
		noun += " in limits"
	}
	return number + " more " + noun
}

// counted makes the noun agree with the amount.
func counted(key corev1.ResourceName, amount resource.Quantity) (number, noun string, unit Unit) {
	number = Quantity(key, amount)
	switch noun, unit = nounOf(string(key)); {
	case unit == UnitMebibytes:
		number += " MiB"
	case unit == UnitCount && amount.CmpInt64(1) == 0:
		noun = strings.TrimSuffix(noun, "s")
	case unit == UnitCores && amount.CmpInt64(1) != 0 && amount.CmpInt64(amount.Value()) == 0:
		noun += "s"
	}
	return number, noun, unit
}

// Enumerate joins items as a sentence does: "a, b and c".
func Enumerate(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}
