//go:build unix

package bench

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

const (
	lineLength = 500
	lineNodes  = 4
	// takenCards are those of the nodes, each in a pod that is not Berth's. There are as many pods without a card.
	takenCards = lineNodes * 4
	gpu        = "nvidia.com/gpu"
)

// longLine is five workspaces that wait for the cards of a full cluster.
type longLine struct {
	t          testing.TB
	admin      *servertest.Client
	cluster    *sandboxtest.PrivateCluster
	workspaces []servertest.Workspace
	// others is the namespace of the pods that fill the cluster.
	others string
	// head is the first request in line, and ended and freed are the pods without and with a card that have gone.
	head, ended, freed int
}

// newLongLine has an empty cluster and nobody waiting yet. The server reaches the cluster with kubeconfig.
func newLongLine(t testing.TB, cluster *sandboxtest.PrivateCluster, platform *servertest.Platform, kubeconfig string) *longLine {
	l := &longLine{t: t, admin: platform.Admin, cluster: cluster, others: cluster.Namespace(t)}
	for i := range lineNodes {
		cluster.AddNode(t, sandbox.NewNode(fmt.Sprint("gpu-", i), map[string]string{"cpu": "32", "memory": "64Gi", gpu: "4"}))
	}
	l.admin.Do("DELETE /clusters/sandbox", nil).Want(http.StatusNoContent)
	l.admin.Do("POST /clusters", object{"name": "sandbox", "kubeconfig": kubeconfig, "allowExpiring": true}).Want(http.StatusCreated)
	for range 5 {
		l.workspaces = append(l.workspaces, platform.Workspace(object{"requests." + gpu: "12"}))
	}
	return l
}

func (l *longLine) fillCluster() {
	for i := range takenCards {
		l.addPod(fmt.Sprint("plain-", i), i, "cpu")
		l.addPod(fmt.Sprint("card-", i), i, gpu)
	}
	sandboxtest.Eventually(l.t, func() error {
		pods, err := l.cluster.Client.CoreV1().Pods(l.others).List(l.t.Context(), metav1.ListOptions{FieldSelector: "status.phase!=Running"})
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("%d pods do not run", len(pods.Items))
		}
		return err
	})
}

func (l *longLine) addPod(name string, i int, takes corev1.ResourceName) {
	limits := corev1.ResourceList{takes: resource.MustParse("1")}
	container := corev1.Container{Name: "main", Image: "example.com/other:1", Resources: corev1.ResourceRequirements{Limits: limits}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: fmt.Sprint("gpu-", i%lineNodes), Containers: []corev1.Container{container}}}
	_, err := l.cluster.Client.CoreV1().Pods(l.others).Create(l.t.Context(), pod, metav1.CreateOptions{})
	must(l.t, err)
}

// waiter is the i-th request. The first 50 want a card each, and the others one, two or four.
func (l *longLine) waiter(i int) (w servertest.Workspace, name string, cards int) {
	cards = 1
	if i >= 50 {
		cards <<= i % 3
	}
	return l.workspaces[i%len(l.workspaces)], fmt.Sprint("waiter-", i), cards
}

func (l *longLine) join(i int) (waiting instance.Instance) {
	w, name, cards := l.waiter(i)
	w.Do("POST /instances", object{"name": name, "chart": servertest.App, "values": object{"gpus": cards}, "whenFree": true}).
		Want(http.StatusAccepted, `"state":"waiting"`).Into(&waiting)
	return waiting
}

// check is an ordinary one, of what the first in line asks for.
func (l *longLine) check() { l.checkIn(l.workspaces[0]) }

func (l *longLine) checkIn(w servertest.Workspace) {
	w.Do("POST /checks", object{"name": "app", "chart": servertest.App, "values": object{"gpus": 1}}).Want(http.StatusOK, `"verdict":"runs"`)
}

// install is what the first in line does once it has started.
func (l *longLine) install(w servertest.Workspace, name string) (await func()) {
	w.Install(name, object{}).Want(http.StatusAccepted)
	return func() { w.Await(name, instance.Deployed) }
}

func (l *longLine) removePod(prefix string, count *int) {
	must(l.t, l.cluster.Client.CoreV1().Pods(l.others).Delete(l.t.Context(), fmt.Sprint(prefix, *count), *metav1.NewDeleteOptions(0)))
	*count++
}

func (l *longLine) freeNothing() { l.removePod("plain-", &l.ended) }

func (l *longLine) freeOneCard() (await func()) {
	w, name, _ := l.waiter(l.head)
	l.removePod("card-", &l.freed)
	l.head++
	return func() { w.Await(name, instance.Deployed) }
}

func (l *longLine) cancelHead() {
	w, name, _ := l.waiter(l.head)
	l.head++
	w.Do("POST /instances/"+name+"/cancel", nil).Want(http.StatusAccepted, `"state":"failed"`)
}

// wantInLine wants that those have left the line that should have, and no others.
func (l *longLine) wantInLine() {
	w, name, _ := l.waiter(l.head)
	w.Do("GET /instances/"+name, nil).Want(http.StatusOK, `"state":"waiting"`, `"position":1,`)
	if started := l.metric(`berth_line_checks_total\{outcome="started"\}`); int(started) != l.freed {
		l.t.Errorf("%v have started on %d cards", started, l.freed)
	}
}

// metric adds up the series whose names and labels match.
func (l *longLine) metric(pattern string) (sum float64) {
	answer, err := http.Get(l.admin.URL + "/metrics")
	must(l.t, err)
	defer func() { _ = answer.Body.Close() }()
	text, err := io.ReadAll(answer.Body)
	must(l.t, err)
	found := regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllSubmatch(text, -1)
	if found == nil {
		l.t.Fatalf("there is no metric %s", pattern)
	}
	for _, series := range found {
		value, err := strconv.ParseFloat(string(series[1]), 64)
		must(l.t, err)
		sum += value
	}
	return sum
}
