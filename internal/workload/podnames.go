package workload

import (
	"fmt"
	"regexp"
	"strings"
)

// maxGeneratedPrefix is where the API server cuts the start of a name that it completes.
const maxGeneratedPrefix = 58

// The ends that controllers give their pods' names. Random ones have no vowels.
var (
	randomEnd  = regexp.MustCompile(`[b-df-hj-np-tv-xz24-9]{5}$`)
	ordinalEnd = regexp.MustCompile(`-\d+$`)
)

// NamesPod reports whether an object of one of Kubernetes' own kinds could have made a pod of some name, or is that pod.
// It is for a pod that is gone, of which only an event tells.
func NamesPod(kind, name, pod string) bool {
	prefix := randomEnd.ReplaceAllString(pod, "")
	generated := prefix != pod && prefix == fmt.Sprintf("%.*s", maxGeneratedPrefix, name+"-")
	switch kind {
	case "Pod":
		return pod == name
	case "StatefulSet":
		return pod != name && ordinalEnd.ReplaceAllString(pod, "") == name
	case "Job":
		// An indexed Job puts the index before the end.
		return generated || prefix != pod && ordinalEnd.ReplaceAllString(strings.TrimSuffix(prefix, "-"), "") == name
	case "ReplicaSet", "ReplicationController", "DaemonSet":
		return generated
	}
	return false
}

// SameGeneratedName reports whether a pod's name was made from the same start as those that a generateName gives.
func SameGeneratedName(generateName, pod string) bool {
	return generateName != "" && generateName == randomEnd.ReplaceAllString(pod, "")
}
