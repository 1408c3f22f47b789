package lws

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	subgroupSizePath = groupPath + ".subGroupPolicy.subGroupSize"
	// A StatefulSet labels its pods with its name, a dash and a hash, which is hardly ever shorter than this, and never longer.
	shortHash, longHash = 8, 10
)

func annotationPath(key string) string { return "metadata.annotations[" + key + "]" }

func (s *leaderWorkerSet) validate(w *workload.Workload) {
	v, rolling := operator.Validate(w, cause.ByWebhook), s.Spec.Strategy.Rolling
	v.Label("metadata.name", s.Name)
	v.Refuse(s.groups() < 0, "spec.replicas", cause.FieldAtLeast, 0)
	v.Refuse(s.size() < 1, sizePath, cause.FieldAtLeast, 1)
	v.Refuse(rolling.Partition < 0, rollingPath+".partition", cause.FieldAtLeast, 0)
	v.Refuse(!isAmount(rolling.MaxSurge), rollingPath+".maxSurge", cause.FieldNotAmount, "")
	v.Refuse(!isAmount(*rolling.MaxUnavailable), rollingPath+".maxUnavailable", cause.FieldNotAmount, "")
	if operator.Refused(w) {
		return
	}
	surge, unavailable := rolling.limits(s.groups())
	v.Refuse(surge+unavailable == 0 && s.groups() > 0, rollingPath+".maxUnavailable", cause.FieldNotBothZero, rollingPath+".maxSurge")
	s.validateSubgroups(v)
	s.validateLength(w)
}

func isAmount(amount intstr.IntOrString) bool {
	if amount.Type == intstr.Int {
		return amount.IntVal >= 0
	}
	percent, _ := strconv.Atoi(strings.TrimSuffix(amount.StrVal, "%"))
	return len(validation.IsValidPercent(amount.StrVal)) == 0 && percent <= 100
}

func (s *leaderWorkerSet) validateSubgroups(v operator.Validation) {
	switch policy, size := s.Spec.Group.Subgroups, s.size(); {
	case policy == nil:
		_, exclusive := s.Annotations[exclusiveSubgroups]
		v.Refuse(exclusive, annotationPath(exclusiveSubgroups), cause.FieldNeeds, subgroupSizePath)
	case policy.Size < 1:
		v.Refuse(true, subgroupSizePath, cause.FieldAtLeast, 1)
	case policy.Size > size:
		v.Refuse(true, subgroupSizePath, cause.FieldAtMost, sizePath)
	case policy.excludesLeader():
		v.Refuse((size-1)%policy.Size != 0, subgroupSizePath, cause.FieldDivides, size-1)
	default:
		v.Refuse((size-1)%policy.Size != 0 && size%policy.Size != 0, subgroupSizePath, cause.FieldDivides, fmt.Sprint(size, " or ", size-1))
	}
}

// validateLength is about a name that the webhook accepts, and with which the pods are invalid.
func (s *leaderWorkerSet) validateLength(w *workload.Workload) {
	if s.groups() == 0 {
		return
	}
	room := validation.LabelValueMaxLength - len("-")
	if s.size() > 1 {
		room -= len(fmt.Sprint("-", s.groups()-1))
	}
	switch {
	case len(s.Name) > room-shortHash:
		operator.Validate(w, cause.ByController).Refuse(true, "metadata.name", cause.FieldAtMostCharacters, room-longHash)
	case len(s.Name) > room-longHash:
		c := cause.Cause{Rule: cause.NameMayBeTooLong, Fields: []string{"metadata.name"}, Detail: strconv.Itoa(room - longHash)}
		w.Report(c.Doubted(cause.Doubt{Gap: w.Gap(cause.Pods, cause.HashLengthUnknown, "")}))
	}
}

func (s *leaderWorkerSet) validateUpdate(w *workload.Workload, before *leaderWorkerSet) {
	v, was, is := operator.Validate(w, cause.ByWebhook), &before.Spec.Group, &s.Spec.Group
	subgroupSize := func(group *groupTemplate) int {
		if group.Subgroups == nil {
			return 0
		}
		return group.Subgroups.Size
	}
	v.Immutable(subgroupSizePath, subgroupSize(was), subgroupSize(is))
	// The operator cannot get these into the StatefulSet of the leaders, and stops there.
	v.Immutable(claimsPath, was.claims(), is.claims())
}
