package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// witness watches the cluster itself. One watch has all namespaces' objects of a kind in the order in which they changed.
type witness struct {
	t                 *testing.T
	mu                sync.Mutex
	pods, deployments []change
	// revisions are the Helm records that were created, and runs the times that a Deployment came to ask for pods with some values.
	revisions, runs map[object][]sighting
}

type object struct{ namespace, name string }

// change is the cards that an object asks for from then on.
type change struct {
	object
	cards int
}

// sighting is never earlier than what was seen.
type sighting struct {
	applies int
	at      time.Time
}

func watch(t *testing.T, cluster *sandboxtest.Cluster, teams []*team) *witness {
	w := &witness{t: t, revisions: map[object][]sighting{}, runs: map[object][]sighting{}}
	factory := informers.NewSharedInformerFactory(cluster.Client, 0)
	follow(w, teams, factory.Core().V1().Pods().Informer(), w.seePod)
	follow(w, teams, factory.Apps().V1().Deployments().Informer(), w.seeDeployment)
	follow(w, teams, factory.Core().V1().Secrets().Informer(), w.seeSecret)
	factory.Start(t.Context().Done())
	t.Cleanup(factory.Shutdown)
	factory.WaitForCacheSync(t.Context().Done())
	return w
}

// follow calls see for the teams' objects, with nil for one that is not there.
func follow[T metav1.Object](w *witness, teams []*team, informer cache.SharedIndexInformer, see func(which object, before, after T)) {
	handle := func(old, current, either any) {
		name, _ := cache.DeletionHandlingObjectToName(either)
		if slices.ContainsFunc(teams, func(t *team) bool { return t.Name == name.Namespace }) {
			before, _ := old.(T)
			after, _ := current.(T)
			w.mu.Lock()
			defer w.mu.Unlock()
			see(object{name.Namespace, name.Name}, before, after)
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { handle(nil, added, added) },
		UpdateFunc: func(old, current any) { handle(old, current, current) },
		DeleteFunc: func(deleted any) { handle(deleted, nil, deleted) },
	}); err != nil {
		w.t.Fatal(err)
	}
}

func (w *witness) seePod(which object, _, pod *corev1.Pod) {
	next := change{object: which}
	if pod != nil && pod.DeletionTimestamp == nil {
		next.cards = cardsOf(pod.Spec)
	}
	w.pods = append(w.pods, next)
}

func (w *witness) seeDeployment(which object, before, after *appsv1.Deployment) {
	_, applied := asks(before)
	cards, applies := asks(after)
	if w.deployments = append(w.deployments, change{which, cards}); cards > 0 && applies != applied {
		w.runs[which] = append(w.runs[which], sighting{applies, time.Now()})
	}
}

// asks gives a Deployment's cards, and the number in its values. That is -1 unless it wants pods.
func asks(d *appsv1.Deployment) (cards, applies int) {
	if d == nil || d.DeletionTimestamp != nil || *d.Spec.Replicas == 0 {
		return 0, -1
	}
	applies, _ = strconv.Atoi(d.Spec.Template.Spec.Containers[0].Env[0].Value)
	return int(*d.Spec.Replicas) * cardsOf(d.Spec.Template.Spec), applies
}

func cardsOf(pod corev1.PodSpec) int {
	return int(pod.Containers[0].Resources.Limits.Name(gpu, "").Value())
}

func (w *witness) seeSecret(which object, before, secret *corev1.Secret) {
	if before != nil || secret == nil || !helmhistory.IsRecord(secret) {
		return
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(secret) // Open fails without it.
	record := &unstructured.Unstructured{Object: content}
	record.SetKind("Secret")
	stored, err := helmhistory.Revision{Record: record}.Open()
	if err != nil {
		w.t.Error(err)
		return
	}
	applies, _ := strconv.Atoi(fmt.Sprint(stored.Config["size"]))
	which.name = stored.Name
	w.revisions[which] = append(w.revisions[which], sighting{applies, time.Now()})
}

func (w *witness) of(a *app) (revisions, runs []sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	which := object{a.team.Name, a.name}
	return slices.Clone(w.revisions[which]), slices.Clone(w.runs[which])
}

func (w *witness) changes() (pods, deployments []change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.pods), slices.Clone(w.deployments)
}

// held is what the pods ask for now.
func (w *witness) held() (byTeam map[string]int, all int) {
	pods, _ := w.changes()
	now := tally{}
	for _, change := range pods {
		now[change.object] = change.cards
	}
	return now.sums()
}

type tally map[object]int

func (t tally) sums() (byTeam map[string]int, all int) {
	byTeam = map[string]int{}
	for which, cards := range t {
		byTeam[which.namespace] += cards
		all += cards
	}
	return byTeam, all
}

// webhook keeps the starts that were announced, by the id that a repeated delivery has again.
type webhook struct{ started sync.Map }

func listen(t *testing.T, admin *servertest.Client) *webhook {
	w := &webhook{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var heard struct{ ID, Event, Workspace, Instance string }
		if json.NewDecoder(r.Body).Decode(&heard) == nil && heard.Event == "operation.started" {
			w.started.Store(heard.ID, object{heard.Workspace, heard.Instance})
		}
	}))
	t.Cleanup(receiver.Close)
	admin.Do("PUT /webhook", servertest.Object{"url": receiver.URL}).Want(http.StatusOK)
	return w
}

func (w *webhook) starts(a *app) (count int) {
	for _, which := range w.started.Range {
		if which == (object{a.team.Name, a.name}) {
			count++
		}
	}
	return count
}
