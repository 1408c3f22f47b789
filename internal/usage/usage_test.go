package usage

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/price"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workspace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	admin    = authz.Caller{Name: "root", Admin: true}
	h100, l4 = price.Item{Resource: "nvidia.com/gpu", Type: "H100"}, price.Item{Resource: "nvidia.com/gpu", Type: "L4"}
)

// ledger is a meter with the clusters east and west, on which time passes only by hold.
type ledger struct {
	*Meter
	t   *testing.T
	now time.Time
}

func eachLedger(t *testing.T, test func(t *testing.T, l *ledger)) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		for _, name := range []string{"east", "west"} {
			must(d.Exec(t.Context(), `INSERT INTO clusters (name, server, public_url, credential_sealed, version, problem, checked_at, created_at)
				VALUES ($1, '', '', $2, '', '', $3, $3)`, name, []byte{0}, db.Now()))
		}
		test(t, &ledger{Meter: &Meter{DB: d}, t: t, now: time.Date(2030, 1, 1, 8, 0, 0, 0, time.UTC)})
	})
}

func (l *ledger) sample(cluster string, held holdings, at time.Time) {
	l.t.Helper()
	if err := l.charge(l.t.Context(), cluster, held, at); err != nil {
		l.t.Fatal(err)
	}
}

// hold charges for an hour.
func (l *ledger) hold(cluster string, held holdings) {
	l.t.Helper()
	l.sample(cluster, nil, l.now)
	for range time.Hour / maxGap {
		l.now = l.now.Add(maxGap)
		l.sample(cluster, held, l.now)
	}
}

func (l *ledger) price(cluster string, list price.PriceList, repriceFrom string) {
	must(l.SetPrices(l.t.Context(), cluster, list, etag.Condition{}, repriceFrom))
}

func (l *ledger) want(caller authz.Caller, period Period, rows ...string) {
	l.t.Helper()
	var file strings.Builder
	if err := l.Download(l.t.Context(), &file, caller, period); err != nil {
		l.t.Fatal(err)
	}
	if diff := cmp.Diff(append([]string{}, rows...), strings.Split(strings.TrimSpace(file.String()), "\n")[1:]); diff != "" {
		l.t.Errorf("%+v: -want +got:\n%s", period, diff)
	}
}

const from = "2030-01-01"

func TestNoMomentIsChargedTwice(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *ledger) {
		// One minute, the same again from another replica, a replica that is behind, and an outage of which five minutes count.
		for _, after := range []time.Duration{0, time.Minute, time.Minute, 30 * time.Second, time.Hour} {
			l.sample("east", holdings{{workspace: "lab"}: {price.CPU: 0.6, l4: 1}}, l.now.Add(after))
		}
		l.want(admin, Period{From: from}, "2030-01-01,lab,0.060,0.100")
	})
}

func TestEveryDivisionAddsUpToTheSame(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *ledger) {
		l.price("east", price.PriceList{Currency: "eur", CPUHour: new(0.5), AcceleratorHour: map[string]float64{"H100": 10}}, "")
		l.hold("east", holdings{{"lab", "chat", "ann"}: {price.CPU: 2, price.Memory: 4, h100: 1}, {workspace: "lab"}: {price.CPU: 1, l4: 0.25}})
		l.now = l.now.AddDate(0, 0, 2)
		l.hold("east", holdings{{"lab", "chat", "bob"}: {h100: 2}})

		l.want(admin, Period{From: from}, "2030-01-01,lab,3.000,1.250", "2030-01-03,lab,0.000,2.000")
		l.want(admin, Period{From: from, To: "2030-01-02", By: ByWorkspace}, "2030-01-01,lab,3.000,1.250,4.000,11.5000,EUR,L4 memory")
		l.want(admin, Period{From: from, Total: true}, "lab,3.000,3.250,4.000,31.5000,EUR,L4 memory")
		l.want(admin, Period{From: from, Total: true, By: ByInstance}, "lab,,1.000,0.250,0.000,0.5000,EUR,L4", "lab,chat,2.000,3.000,4.000,31.0000,EUR,memory")
		l.want(admin, Period{From: from, Total: true, By: ByDeployer},
			"lab,,1.000,0.250,0.000,0.5000,EUR,L4", "lab,ann,2.000,1.000,4.000,11.0000,EUR,memory", "lab,bob,0.000,2.000,0.000,20.0000,EUR,")
		l.want(admin, Period{From: from, Total: true, By: ByAccelerator},
			"lab,,3.000,0.000,4.000,1.5000,EUR,memory", "lab,H100,0.000,3.000,0.000,30.0000,EUR,", "lab,L4,0.000,0.250,0.000,,,L4")
	})
}

func TestAnHourKeepsItsFirstPrice(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *ledger) {
		held, total := holdings{{workspace: "lab"}: {h100: 1}}, Period{From: from, Total: true}
		costs := func(currency string, amount float64) price.PriceList {
			return price.PriceList{Currency: currency, AcceleratorHour: map[string]float64{"nvidia.com/gpu": amount}}
		}
		l.hold("east", held)
		l.want(admin, total, "lab,0.000,1.000,0.000,,,H100")
		l.price("west", costs("USD", 7), "")
		l.want(admin, total, "lab,0.000,1.000,0.000,,,H100")
		l.price("east", costs("EUR", 2), "")
		l.want(admin, total, "lab,0.000,1.000,0.000,2.0000,EUR,")
		l.price("east", costs("EUR", 30), "")
		l.hold("east", held)
		l.want(admin, total, "lab,0.000,2.000,0.000,32.0000,EUR,")

		l.now = l.now.AddDate(0, 0, 1)
		l.hold("east", held)
		l.price("east", costs("EUR", 3), "2030-01-02")
		l.want(admin, total, "lab,0.000,3.000,0.000,35.0000,EUR,")

		l.hold("west", held)
		l.want(admin, total, "lab,0.000,3.000,0.000,35.0000,EUR,", "lab,0.000,1.000,0.000,7.0000,USD,")
		days := must(l.Read(t.Context(), admin, Period{From: from}, db.Page{})).Items
		if len(days) != 2 || days[0].Currency != "EUR" || days[1].Cost != nil || math.Abs(days[1].GPUHours-2) > 1e-9 {
			t.Errorf("a day in two currencies must have one row, and no cost: %+v", days)
		}
	})
}

func TestPagesHoldEachRowOnce(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *ledger) {
		held := holdings{}
		for i := range 30 {
			held[holder{workspace: fmt.Sprint("team-", i%3), instance: strings.Repeat("a.", i/3)}] = price.Held{price.CPU: 1, l4: 1}
		}
		l.price("east", price.PriceList{Currency: "EUR", CPUHour: new(1.0)}, "")
		l.price("west", price.PriceList{Currency: "USD", CPUHour: new(1.0)}, "")
		for day := range 4 {
			l.sample("east", held, l.now.AddDate(0, 0, 2*day))
			l.sample("west", held, l.now.AddDate(0, 0, 2*day))
		}
		for total, rows := range map[bool]int{false: 180, true: 60} {
			period := Period{From: from, By: ByInstance, Total: total}
			whole, paged := must(l.Read(t.Context(), admin, period, db.Page{Limit: 500})), []DailyUse{}
			for page := (db.Page{Limit: 7}); ; {
				list := must(l.Read(t.Context(), admin, period, page))
				if paged, page.After = append(paged, list.Items...), list.Next; len(list.Items) > 14 || list.Next == "" {
					break
				}
			}
			if diff := cmp.Diff(whole.Items, paged); diff != "" || len(paged) != rows {
				t.Errorf("%d rows, want %d\n%s", len(paged), rows, diff)
			}
		}
		if _, err := l.Read(t.Context(), admin, Period{By: ByInstance}, db.Page{After: "x"}); !errors.Is(err, fault.Invalid) {
			t.Errorf("a made-up start of a page: %v", err)
		}
	})
}

func TestMembersSeeOnlyTheirWorkspaces(t *testing.T) {
	eachLedger(t, func(t *testing.T, l *ledger) {
		ctx, workspaces := t.Context(), workspace.New(l.DB, nil)
		must(identity.New(l.DB).CreateExternal(ctx, "ann"))
		if err := workspaces.Create(ctx, workspace.NewWorkspace{Name: "lab"}); err != nil {
			t.Fatal(err)
		}
		must(workspaces.PutMember(ctx, "lab", "ann", authz.Viewer, etag.Condition{}))
		// The first day is that of an earlier workspace of the same name.
		held, today := holdings{{"lab", "a", "ann"}: {l4: 12}, {"rivals", "b", "bob"}: {l4: 12}}, db.Now()
		for _, days := range []int{-3, -2, 0} {
			l.sample("east", held, today.AddDate(0, 0, days))
		}
		l.want(authz.Caller{Name: "ann"}, Period{}, today.Format(time.DateOnly)+",lab,0.000,1.000")
		l.want(authz.Caller{Name: "ann"}, Period{By: ByDeployer, Total: true}, "lab,ann,0.000,1.000,0.000,,,L4")
		l.want(authz.Caller{Name: "ann"}, Period{Workspace: "rivals"})
		l.want(authz.Caller{Name: "bob"}, Period{By: ByInstance})
		l.want(authz.Caller{Name: "root", Admin: true, Only: "rivals"}, Period{Total: true}, "rivals,0.000,2.000,0.000,,,L4")

		// A workspace that takes the name on the same day sees none of it.
		must(l.DB.Exec(ctx, `UPDATE workspaces SET created_at = $1`, today.Add(time.Millisecond)))
		l.want(authz.Caller{Name: "ann"}, Period{By: ByInstance})
	})
}

func TestCSVHoldsNoFormula(t *testing.T) {
	figures := []DailyUse{
		{Day: "2025-01-02", Workspace: "lab", CPUHours: 1e7, GPUHours: 0.0004},
		{Day: "2025-01-02", Workspace: `=SUM(1,"2")`, Deployer: "@ann", CPUHours: 1, GPUHours: 2, Unpriced: []string{"-x"}},
	}
	for by, want := range map[By]string{
		"": "day,workspace,cpu_hours,gpu_hours\n2025-01-02,lab,10000000.000,0.000\n" + `2025-01-02,"'=SUM(1,""2"")",1.000,2.000`,
		ByDeployer: "day,workspace,deployer,cpu_hours,gpu_hours,memory_gib_hours,cost,currency,unpriced\n2025-01-02,lab,,10000000.000,0.000,0.000,,,\n" +
			`2025-01-02,"'=SUM(1,""2"")",'@ann,1.000,2.000,0.000,,,'-x`,
	} {
		var file strings.Builder
		if err := WriteCSV(&file, Period{By: by}, figures); err != nil || file.String() != want+"\n" {
			t.Errorf("%v\n%s", err, &file)
		}
	}
}

func TestPodsOnNodesAreChargedToTheirInstances(t *testing.T) {
	pod := func(namespace, name, release, spec, status string) string {
		return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {app.kubernetes.io/instance: %s}},
  spec: {containers: [{name: c, resources: {requests: {cpu: 1, memory: 512Mi, nvidia.com/gpu: 1}}}], %s}, status: {%s}}
`, namespace, name, release, spec, status)
	}
	state := must(snapshot.Parse("ns", strings.NewReader(`{apiVersion: v1, kind: Namespace, metadata: {name: ns}}
---
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {nvidia.com/gpu.product: L4-SHARED, nvidia.com/gpu.replicas: "4"}}, status: {allocatable: {nvidia.com/gpu: 8}}}
`+pod("ns", "one", "chat", "nodeName: a", "")+pod("ns", "two", "chat", "nodeName: a", "")+pod("ns", "pending", "chat", "", "")+
		pod("ns", "done", "chat", "nodeName: a", "phase: Succeeded")+pod("ns", "beside", "made-with-helm", "nodeName: a", "")+pod("outside", "other", "chat", "nodeName: a", ""))))
	whose := attribution{
		workspaces: map[string]string{"ns": "lab"}, deployers: map[Release]string{{"ns", "chat"}: "ann"},
		releaseOf: func(pod *corev1.Pod) string { return workload.NamedRelease(pod) },
	}
	want := holdings{{"lab", "chat", "ann"}: {price.CPU: 2, price.Memory: 1, l4: 0.5}, {workspace: "lab"}: {price.CPU: 1, price.Memory: 0.5, l4: 0.25}}
	if diff := cmp.Diff(want, whose.holdings(state, nil)); diff != "" {
		t.Error(diff)
	}
}
