// Package ray stands in for Ray's dashboard and Serve proxy in every head pod of a sandbox. KubeRay
// reaches it as its HTTP proxy, and it passes no request on.
package ray

import (
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox"
)

type object = map[string]any

// dashboard tells heads apart by the host of a request, which is SERVICE.NAMESPACE.svc.DOMAIN.
type dashboard struct {
	client *kube.Clients
	// applications holds each host's Serve applications. After a restart KubeRay sends them again.
	applications sync.Map
	// submitted holds the IDs of the jobs that KubeRay has submitted itself, with no pod.
	submitted sync.Map
}

// Start serves on loopback until the process ends, and returns the URL to use as a proxy.
func Start(info sandbox.Info) (string, error) {
	config, err := info.RESTConfig()
	if err != nil {
		return "", err
	}
	client, err := kube.NewClients(config)
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() { _ = http.Serve(listener, (&dashboard{client: client}).routes()) }() // KubeRay logs each call that fails.
	return "http://" + listener.Addr().String(), nil
}

func (d *dashboard) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /-/healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("PUT /api/serve/applications/", d.deploy)
	routes.HandleFunc("GET /api/serve/applications/", d.listApplications)
	routes.HandleFunc("POST /api/jobs/{$}", d.submit)
	routes.HandleFunc("GET /api/jobs/{id}", d.getJob)
	routes.HandleFunc("POST /api/jobs/{id}/stop", func(w http.ResponseWriter, _ *http.Request) { reply(w, object{"stopped": true}) })
	return routes
}

// head names the Service that a request was meant for.
func head(r *http.Request) (namespace, name string) {
	name, domain, _ := strings.Cut(r.Host, ".")
	namespace, _, _ = strings.Cut(domain, ".")
	return namespace, name
}

type application struct{ Name string }

func (d *dashboard) deploy(w http.ResponseWriter, r *http.Request) {
	var config struct{ Applications []application }
	if err := json.NewDecoder(r.Body).Decode(&config); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	d.applications.Store(r.Host, config.Applications)
}

// listApplications has each application need all the workers of its cluster.
func (d *dashboard) listApplications(w http.ResponseWriter, r *http.Request) {
	ready, err := d.workersReady(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	status, statuses := "DEPLOYING", object{}
	if ready {
		status = "RUNNING"
	}
	if deployed, ok := d.applications.Load(r.Host); ok {
		for _, a := range deployed.([]application) {
			statuses[a.Name] = object{"status": status}
		}
	}
	reply(w, object{"applications": statuses})
}

var rayClusters = schema.GroupVersionResource{Group: "ray.io", Version: "v1", Resource: "rayclusters"}

func (d *dashboard) workersReady(r *http.Request) (bool, error) {
	namespace, name := head(r)
	service, err := d.client.CoreV1().Services(namespace).Get(r.Context(), name, metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	cluster, err := d.client.Dynamic.Resource(rayClusters).Namespace(namespace).Get(r.Context(), service.Spec.Selector["ray.io/cluster"], metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	ready, _, _ := unstructured.NestedInt64(cluster.Object, "status", "readyWorkerReplicas")
	desired, _, _ := unstructured.NestedInt64(cluster.Object, "status", "desiredWorkerReplicas")
	return ready >= desired, nil
}

func (d *dashboard) submit(w http.ResponseWriter, r *http.Request) {
	var job struct {
		ID string `json:"submission_id"`
	}
	if err := json.NewDecoder(r.Body).Decode(&job); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	d.submitted.Store(job.ID, true)
	reply(w, object{"job_id": job.ID})
}

var jobStatus = map[corev1.PodPhase]string{corev1.PodRunning: "RUNNING", corev1.PodSucceeded: "SUCCEEDED", corev1.PodFailed: "FAILED"}

// getJob has a job fare as the pod that submits it does. One with no such pod succeeds at once.
func (d *dashboard) getJob(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	if _, ok := d.submitted.Load(id); ok {
		reply(w, object{"status": jobStatus[corev1.PodSucceeded]})
		return
	}
	namespace, _ := head(r)
	pods, err := d.client.CoreV1().Pods(namespace).List(r.Context(), metav1.ListOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	for _, pod := range pods.Items {
		if status, started := jobStatus[pod.Status.Phase]; started && submits(&pod, id) {
			reply(w, object{"status": status})
			return
		}
	}
	http.NotFound(w, r)
}

func submits(pod *corev1.Pod, id string) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.Contains(c.Env, corev1.EnvVar{Name: "RAY_JOB_SUBMISSION_ID", Value: id})
	})
}

func reply(w http.ResponseWriter, body object) {
	_ = json.NewEncoder(w).Encode(body) // Only a caller that has gone away makes it fail.
}
