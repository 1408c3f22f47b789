package wording

import (
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

const stopOldPodFirst = "let an old pod stop first (maxSurge: 0, maxUnavailable: 1)"

func (s sentence) quota() (t text) {
	switch s.Rule {
	case cause.QuotaExceeded:
		t = s.quotaShortfalls()
	case cause.QuotaHeldByOldPods, cause.QuotaHeldByOldOrdinals:
		t = s.quotaShortfalls()
		t.message, t.remedy = fmt.Sprintf("the new pod of %s cannot start while the old ones hold the quota", named(s.Object)), stopOldPodFirst
		if s.Rule == cause.QuotaHeldByOldOrdinals {
			t.remedy = "scale down first and change the template afterwards"
		}
	}
	return t
}

func (s sentence) quotaShortfalls() text {
	t := text{remedy: "ask for less"}
	var keys, grants []string
	subject, counted := s.subject()+" needs", "pod"
	if s.Made.Kind.Kind == "PersistentVolumeClaim" {
		counted = "claim"
	}
	for _, short := range s.Shortfalls {
		grants = append(grants, More(short.Resource, short.Lacking()))
		used := short.Hard.DeepCopy()
		used.Sub(short.Free)
		used.Sub(short.Own)
		if used.Sign() < 0 {
			used.Set(0)
		}
		needed, usage := Quantity(short.Resource, short.Needed), Quantity(short.Resource, used)+" of "+Quantity(short.Resource, short.Hard)+" used"
		note := fmt.Sprintf("%s, %s: needs %s, %s", holder(short), short.Resource, needed, usage)
		if short.Count > 0 {
			subject = named(s.Object) + " asks for"
			if short.Own.Sign() > 0 {
				needed += ", and " + Quantity(short.Resource, short.Own) + " for its other pods"
				short.Free = short.Free.DeepCopy()
				short.Free.Add(short.Own)
			}
			note = fmt.Sprintf("%s, %s: needs %s × %s = %s; %s by others, %s free",
				holder(short), short.Resource, report.Count(short.Count, counted), Quantity(short.Resource, short.Each), needed, usage, free(short))
		}
		keys, t.notes = append(keys, string(short.Resource)), append(t.notes, note)
	}
	t.message = fmt.Sprintf("%s more %s than %s has left", subject, Resources(keys...), named(s.Related))
	t.grant = "have an admin grant " + strings.Join(grants, " and ")
	if s.Made.Kind.Kind == "ReplicaSet" {
		t.notes = append(t.notes, "old ReplicaSets count too, and are deleted only after a rollout has finished")
		t.remedy = "delete an old ReplicaSet and lower revisionHistoryLimit"
	}
	return t
}
