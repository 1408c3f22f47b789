package check_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// checkSaved repeats a check on the file that berth snapshot would write of a snapshot.
func checkSaved(t *testing.T, request check.Request, state *snapshot.Snapshot) *check.Result {
	t.Helper()
	var file bytes.Buffer
	must(t, state.Write(&file, false))
	saved, err := snapshot.Parse(request.Namespace, &file)
	must(t, err)
	request.Cluster, request.Identity, request.NoFix = saved, nil, true
	result, err := check.Run(t.Context(), request)
	must(t, err)
	return result
}

// agreesWhenSaved wants no error that the whole snapshot does not give. The verdict must be the same, or for an upgrade or a lookup unknown.
func agreesWhenSaved(t *testing.T, request check.Request, whole *report.Report) {
	t.Helper()
	state := request.Cluster.(*snapshot.Snapshot)
	saved := checkSaved(t, request, state)
	updates := slices.ContainsFunc(saved.Release.Objects, func(o snapshot.Declared) bool {
		return state.Get(o.GroupVersionKind().GroupKind(), request.Namespace, o.GetName()) != nil
	})
	looksUp := slices.ContainsFunc(saved.Report.Unchecked, func(gap report.Unchecked) bool { return strings.Contains(gap.What, "lookup") })
	mayNeedMore := updates || looksUp || len(state.History(request.Namespace, request.Release)) > 0
	if verdict := saved.Report.Verdict; verdict != whole.Verdict && (verdict != report.Unknown || !mayNeedMore) {
		t.Errorf("on a saved snapshot the verdict is %s:\n%s", verdict, show(t, saved))
	}
	for _, f := range saved.Report.Findings {
		same := func(other report.Finding) bool { return other.Severity == report.Error && other.Code == f.Code }
		if f.Severity == report.Error && !slices.ContainsFunc(whole.Findings, same) {
			t.Errorf("a saved snapshot gives a false error: %s", asJSON(t, f))
		}
	}
}
