package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// TestOperators runs scripts beside the real KubeRay, LeaderWorkerSet, JobSet and Kueue. They also have:
//
//	setup FLAGS...       signs in, publishes the folder chart as charts/$WS/app, and creates the workspace with these flags
//	apply FILE           applies a file as the cluster's admin, with its variables replaced
//	get RESOURCE         prints the workspace's objects of a resource, such as jobs.v1.batch
//	pods N               wants exactly so many pods that have not finished, at once
//	until REGEXP CMD...  repeats a command until its output matches
func TestOperators(t *testing.T) {
	c := cluster{sandboxtest.WithOperators(t).Cluster, t}
	run(t, c.Cluster, "testdata/operators", commands{"setup": c.setup, "apply": c.apply, "get": c.get, "pods": c.pods, "complete": c.complete, "until": until})
}

type cluster struct {
	*sandboxtest.Cluster
	t *testing.T
}

// script makes a helper's failure that of the script, which runs in another goroutine than the test.
type script struct {
	testing.TB
	ts *testscript.TestScript
}

func (s script) Fatal(args ...any)                 { s.ts.Fatalf("%s", fmt.Sprint(args...)) }
func (s script) Fatalf(format string, args ...any) { s.ts.Fatalf(format, args...) }

func (c cluster) setup(ts *testscript.TestScript, _ bool, flags []string) {
	workspace := ts.Getenv("WS")
	ts.Check(os.WriteFile(ts.MkAbs("chart/Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
	c.PushChart(script{c.t, ts}, "charts/"+workspace, os.DirFS(ts.MkAbs("chart")))
	ts.Check(ts.Exec("sh", "-c", "echo admin-password | berth login -u admin && berth cluster add sandbox && berth registry add charts $CHARTS --plain-http"))
	ts.Check(ts.Exec("berth", append([]string{"workspace", "create", workspace}, flags...)...))
}

func (c cluster) apply(ts *testscript.TestScript, _ bool, args []string) {
	c.Apply(script{c.t, ts}, ts.Getenv("WS"), os.Expand(ts.ReadFile(args[0]), ts.Getenv))
}

func (c cluster) get(ts *testscript.TestScript, _ bool, args []string) {
	resource, _ := schema.ParseResourceArg(args[0])
	list, err := c.Dynamic.Resource(*resource).Namespace(ts.Getenv("WS")).List(c.t.Context(), metav1.ListOptions{})
	ts.Check(err)
	for _, object := range list.Items {
		object.SetManagedFields(nil)
		text, err := object.MarshalJSON()
		ts.Check(err)
		_, err = ts.Stdout().Write(text)
		ts.Check(err)
	}
	_, err = fmt.Fprintln(ts.Stdout(), len(list.Items), "found")
	ts.Check(err)
}

func (c cluster) pods(ts *testscript.TestScript, _ bool, args []string) {
	pods, err := c.Client.CoreV1().Pods(ts.Getenv("WS")).List(c.t.Context(), metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	ts.Check(err)
	var names []string
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	if strconv.Itoa(len(names)) != args[0] {
		ts.Fatalf("the pods are %v, want %s", names, args[0])
	}
}

// complete waits for a RayJob to complete, which no command of Berth's does.
func (c cluster) complete(ts *testscript.TestScript, _ bool, args []string) {
	jobs := c.Dynamic.Resource(schema.GroupVersionResource{Group: "ray.io", Version: "v1", Resource: "rayjobs"}).Namespace(ts.Getenv("WS"))
	sandboxtest.Eventually(script{c.t, ts}, func() error {
		job, err := jobs.Get(c.t.Context(), args[0], metav1.GetOptions{})
		if err != nil {
			return err
		}
		if state, _, _ := unstructured.NestedString(job.Object, "status", "jobDeploymentStatus"); state != "Complete" {
			return fmt.Errorf("RayJob %s is %q", args[0], state)
		}
		return nil
	})
}

func until(ts *testscript.TestScript, _ bool, args []string) {
	wanted := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Second) {
		// Its status may be any: a diagnosis that finds an error exits with 1.
		err := ts.Exec(args[1], args[2:]...)
		if wanted.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("the output never matched %s; the last run ended with %v", wanted, err)
		}
	}
}
