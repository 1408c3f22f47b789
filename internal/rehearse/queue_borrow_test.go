package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/snapshot"
)

// member is the ClusterQueue of one namespace, with its default LocalQueue.
func member(namespace string, guarantee, used int, reclaim, annotations string) string {
	return fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: %s, annotations: {%s}},
spec: {cohortName: all, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, preemption: {reclaimWithinCohort: %[3]s},
  resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: %d}]}]}]},
status: {flavorsReservation: [{name: any, resources: [{name: nvidia.com/gpu, total: %d}]}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default, namespace: %[1]s}, spec: {clusterQueue: %[1]s}}`,
		namespace, annotations, reclaim, guarantee, used)
}

// onCards turns a CPU in manifests into a GPU.
func onCards(manifests ...string) []string {
	manifests = slices.Clone(manifests)
	for i := range manifests {
		manifests[i] = strings.ReplaceAll(manifests[i], "requests: {cpu: 1000m}", "requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1}")
	}
	return manifests
}

// cohortOf is a cluster with one node of four GPUs.
func cohortOf(t *testing.T, objects ...string) *snapshot.Snapshot {
	objects = strings.Split(strings.Join(objects, "\n---\n"), "\n---\n")
	return cluster(t, append(objects, flavor(""), definition("kueue.x-k8s.io", "v1beta2", "LocalQueue", "Namespaced"),
		`{apiVersion: v1, kind: Node, metadata: {name: big}, status: {allocatable: {cpu: "8", nvidia.com/gpu: "4"}}}`)...)
}

// loansIn lists the causes, with the amounts of those that are about loans.
func loansIn(result *rehearse.Result) string {
	var found []string
	for _, c := range result.Causes {
		text := fmt.Sprint(c.Severity(), " ", c.Code())
		for _, note := range c.Notes {
			if note.Topic == cause.LoanOf {
				text += " " + note.Amount.String()
			}
		}
		found = append(found, text)
	}
	for range result.Unchecked() {
		found = append(found, "unchecked")
	}
	return strings.Join(found, ", ")
}

func TestWhatAReleaseBorrows(t *testing.T) {
	two := served("Deployment", 2)
	running, outside := onCards(two.admitted()...), onCards(two.running("big")...)
	for i := range running {
		running[i] = strings.ReplaceAll(running[i], inQueue, "kueue.x-k8s.io/queue-name: default")
	}
	next, recreated, one := two, two, two
	next.image, recreated.image, recreated.spec, one.replicas = 2, 2, "strategy: {type: Recreate},", 1
	lender := func(guarantee int) string { return member("other", guarantee, 0, "Any", "") }
	lowered := func(outside int) string {
		return fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: all, annotations: {berth.sh/outside: '{"nvidia.com/gpu":"%d"}'}},
spec: {resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: 0}]}]}]}}`, outside)
	}
	const ownOutside = `berth.sh/outside: '{"nvidia.com/gpu":"2"}', berth.sh/guaranteed: '{"nvidia.com/gpu":"2"}'`
	// The Deployment itself has the label, so that Kueue lets it be updated.
	outside[0] = running[0]
	for name, c := range map[string]struct {
		objects []string
		release app
		want    string
	}{
		"nothing within its guarantee":     {[]string{member("team", 2, 0, "Any", ""), lender(2)}, two, ""},
		"what is beyond it":                {[]string{member("team", 1, 0, "Any", ""), lender(3)}, two, "warning queue/borrows 1"},
		"no more than it holds":            {[]string{member("team", 0, 2, "Any", ""), lender(4)}, two, "warning queue/borrows 2"},
		"nothing that nobody takes back":   {[]string{member("team", 1, 0, "Any", ""), member("other", 3, 0, "Never", "")}, two, ""},
		"a surge":                          {append(running, member("team", 2, 2, "Any", ""), lender(2)), next, "note queue/borrows 1"},
		"an upgrade that stays on loan":    {append(running, member("team", 1, 2, "Any", ""), lender(3)), next, "warning queue/borrows 1"},
		"an upgrade that changes no pod":   {append(running, member("team", 1, 2, "Any", ""), lender(3)), two, "warning queue/borrows 1"},
		"an upgrade that ends the loan":    {append(running, member("team", 1, 2, "Any", ""), lender(3)), one, ""},
		"what its pods outside give back":  {append(outside, lowered(2), member("team", 0, 0, "Any", ownOutside), lender(0)), recreated, ""},
		"a surge beside its pods outside":  {append(outside, lowered(2), member("team", 0, 0, "Any", ownOutside), lender(2)), next, "note queue/borrows 1"},
		"once others' pods outside finish": {[]string{lowered(4), member("team", 0, 0, "Any", ""), lender(0)}, two, "warning queue/waits"},
	} {
		if got := loansIn(run(t, cohortOf(t, c.objects...), manifests(t, onCards(c.release.manifest())...))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestACohortCountsOperationsInFlight(t *testing.T) {
	for name, c := range map[string]struct {
		guarantee      int
		namespace      string
		theirs, wanted int
		want           string
	}{
		"an owner beside a borrower":    {2, "other", 4, 2, "warning queue/preempts, note queue/reclaims 2"},
		"a borrower beside another":     {0, "other", 3, 2, "warning queue/waits, warning queue/borrows 2"},
		"the workspace's own guarantee": {2, "team", 2, 2, "warning queue/borrows 2"},
	} {
		snap := cohortOf(t, member("team", c.guarantee, 0, "Any", ""), member("other", 0, 0, "Any", ""), member("third", 4-c.guarantee, 0, "Any", ""))
		hold := holdOf(t, snap, in(c.namespace, named("theirs", manifests(t, onCards(cpus(c.theirs, 1).manifest())...))))
		ours := named("app", manifests(t, onCards(served("Deployment", c.wanted).manifest())...))
		result, err := rehearse.NewWorld(snap).WithInFlight("team", []held.Hold{hold}).Apply(t.Context(), snap, ours)
		if err != nil {
			t.Fatal(err)
		}
		if got := loansIn(result); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		for _, found := range result.Causes {
			if slices.ContainsFunc(found.Notes, func(note cause.Note) bool { return note.Object.Name != "" && note.Object.Name != "a" }) {
				t.Errorf("%s: a cause names what is in flight: %+v", name, found)
			}
		}
	}
}
