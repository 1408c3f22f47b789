package workload

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestOwners(t *testing.T) {
	owners := Owners{}
	add := func(uid, owner types.UID, applied, labelled string) {
		owners[uid] = &metav1.ObjectMeta{
			UID: uid, OwnerReferences: []metav1.OwnerReference{{UID: owner}},
			Annotations: map[string]string{ReleaseAnnotation: applied}, Labels: map[string]string{InstanceLabel: labelled},
		}
	}
	add("set", "none", "llm", "")
	add("leader", "set", "", "")
	add("worker", "leader", "", "another")
	add("orphan", "unread", "", "web")
	add("hen", "egg", "", "")
	add("egg", "hen", "", "")
	for uid, want := range map[types.UID]string{"worker": "llm", "orphan": "web", "hen": ""} {
		if got := owners.Release(owners[uid]); got != want {
			t.Errorf("%s belongs to %q, want %q", uid, got, want)
		}
	}
	if !owners.Descends(owners["worker"], "set") || !owners.Descends(owners["orphan"], "unread") || owners.Descends(owners["set"], "worker") {
		t.Error("the chain is wrong")
	}
}
