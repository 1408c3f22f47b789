package fix

import (
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
)

// securityKeys are the fields of a pod or a container that a fix may only tighten.
var securityKeys = []string{
	"securityContext", "hostNetwork", "hostPID", "hostIPC", "hostUsers", "hostPath", "hostPort",
	"runtimeClassName", "serviceAccountName", "automountServiceAccountToken",
}

// guardedKinds decide who may do or reach what. A fix adds, changes and removes none of them, in whatever API group:
// Calico's NetworkPolicy guards as much as Kubernetes' own. Only roles may go, with a feature that is turned off.
var guardedKinds = []string{"NetworkPolicy", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "Namespace", "ResourceQuota", "LimitRange"}

// confining matches the kinds that hold workloads back, as the CNIs, the meshes and the policy engines name them.
var confining = regexp.MustCompile(`(Policy|PolicyBinding|Authentication|Constraints?|Profile|Quota|LimitRange)$`)

// keepsWhatMatters is false if a change removes a workload, its GPUs or its storage, or loosens security.
// It judges the rendered objects, so it holds whatever the values are called.
func keepsWhatMatters(kinds workload.Registry, before, after []rehearse.Object) bool {
	for _, old := range before {
		if kinds.Of(old.Unstructured) == nil && !volume.Is(old.Unstructured, volume.Claim) {
			continue
		}
		i := trace.IndexOf(after, cause.RefTo(old.Unstructured))
		if i < 0 || !keepsAll(newSubject(kinds, old, 0).perSet(), newSubject(kinds, after[i], 0).perSet()) {
			return false
		}
	}
	return len(after) > 0 && reflect.DeepEqual(guarded(before), guarded(after))
}

// losesMoreData is true if a change puts the data of a claim at stake, as fewer replicas of a StatefulSet can.
func losesMoreData(before, after *Trial) bool {
	return slices.ContainsFunc(after.Causes, func(loss cause.Cause) bool {
		return len(loss.ClaimsAtStake()) > 0 && !slices.ContainsFunc(before.Causes, func(known cause.Cause) bool {
			return known.Code() == loss.Code() && sets.New(known.ClaimsAtStake()...).HasAll(loss.ClaimsAtStake()...)
		})
	})
}

func guarded(objects []rehearse.Object) []map[string]any {
	var contents []map[string]any
	for _, object := range objects {
		if slices.Contains(guardedKinds, object.GetKind()) {
			contents = append(contents, object.Object)
		}
	}
	return contents
}

func keepsAll(old, now []*subject) bool {
	return len(now) >= len(old) && slices.EqualFunc(old, now[:len(old)], keeps)
}

func keeps(old, now *subject) bool {
	none := &Trial{}
	had, has := old.protectedParts(), now.protectedParts()
	return (now.pods(none) > 0 || old.pods(none) == 0) &&
		len(now.containers()) >= len(old.containers()) && len(now.claims()) >= len(old.claims()) &&
		has.volumes >= had.volumes && has.devices >= had.devices && noLooser(had.security, has.security)
}

type protectedParts struct {
	// volumes counts the mounted claims, and devices the containers that have a GPU or the like.
	volumes, devices int
	security         map[string]any
}

func (o *subject) protectedParts() protectedParts {
	h := protectedParts{security: map[string]any{}}
	for path, node := range tree.Scalars(o.UnstructuredContent()["spec"], nil) {
		if path.Key() == "claimName" {
			h.volumes++
		}
		if slices.ContainsFunc(securityKeys, func(key string) bool { return slices.Contains(path, any(key)) }) {
			h.security[path.String()] = node
		}
	}
	for _, container := range o.containers() {
		for path, node := range tree.Scalars(o.get(o.field(container.Resources...)), nil) {
			if amount, valid := parseAmount(node); isDevice(path.Key()) && (amount > 0 || !valid) {
				h.devices++
				break
			}
		}
	}
	return h
}
