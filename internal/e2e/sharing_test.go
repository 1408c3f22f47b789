package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// TestThreeTeamsShareGPUs has a cluster to itself, with the real Kueue and a real Prometheus at $PROMETHEUS. Its script has until, and:
//
//	publish          publishes the folder chart as charts/model
//	as USER          runs the commands that follow as a user, with a sign-in of their own
//	listen           sets the server's webhook
//	heard REGEXP     waits for an announcement, as "EVENT: TEXT", and prints all so far
//	metrics REGEXP   waits for a series about accelerators in /metrics, and prints them all
func TestThreeTeamsShareGPUs(t *testing.T) {
	c := &sharing{cluster: cluster{sandboxtest.Private(t, sandbox.Options{Operators: []string{"kueue"}, Prometheus: true}).Cluster, t}}
	run(t, c.Cluster, "testdata/sharing", commands{"publish": c.publish, "as": as, "listen": c.listen, "heard": c.heard, "metrics": c.metrics, "until": until},
		"PROMETHEUS="+c.PrometheusURL())
}

type sharing struct {
	cluster
	mu        sync.Mutex
	announced []string
}

func (c *sharing) publish(ts *testscript.TestScript, _ bool, _ []string) {
	c.PushChart(script{c.t, ts}, "charts", os.DirFS(ts.MkAbs("chart")))
}

func as(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv("BERTH_CONFIG", ts.MkAbs(args[0]+".json"))
}

func (c *sharing) listen(ts *testscript.TestScript, _ bool, _ []string) {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var heard struct{ Event, Text string }
		if json.NewDecoder(r.Body).Decode(&heard) == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.announced = append(c.announced, heard.Event+": "+heard.Text)
		}
	}))
	ts.Defer(receiver.Close)
	admin := &servertest.Client{T: script{c.t, ts}, URL: ts.Getenv("BERTH_SERVER")}
	admin.Do("POST /auth/login", servertest.Object{"username": "admin", "password": "admin-password"}).Want(http.StatusOK).Into(&struct{ Token *string }{&admin.Token})
	admin.Do("PUT /webhook", servertest.Object{"url": receiver.URL}).Want(http.StatusOK)
}

func (c *sharing) heard(ts *testscript.TestScript, _ bool, args []string) {
	c.awaitLine(ts, args[0], func() []string {
		c.mu.Lock()
		defer c.mu.Unlock()
		return slices.Clone(c.announced)
	})
}

func (c *sharing) metrics(ts *testscript.TestScript, _ bool, args []string) {
	c.awaitLine(ts, args[0], func() []string {
		answer, err := http.Get(ts.Getenv("BERTH_SERVER") + "/metrics")
		ts.Check(err)
		defer func() { _ = answer.Body.Close() }()
		text, err := io.ReadAll(answer.Body)
		ts.Check(err)
		return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return !strings.HasPrefix(line, "berth_accelerators") })
	})
}

func (c *sharing) awaitLine(ts *testscript.TestScript, pattern string, read func() []string) {
	wanted := regexp.MustCompile(pattern)
	var lines []string
	sandboxtest.Eventually(script{c.t, ts}, func() error {
		if lines = read(); !slices.ContainsFunc(lines, wanted.MatchString) {
			return fmt.Errorf("no line matches %s:\n%s", wanted, strings.Join(lines, "\n"))
		}
		return nil
	})
	_, err := fmt.Fprintln(ts.Stdout(), strings.Join(lines, "\n"))
	ts.Check(err)
}
