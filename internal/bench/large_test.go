//go:build unix

package bench

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// inflated stands before the sandbox's API server. It answers the cluster-wide watches of nodes and
// pods with generated ones, thirty pods to a node, and passes every other request on as it is.
func inflated(b *testing.B, cluster *sandboxtest.Cluster, nodes int) *httptest.Server {
	return frontOf(b, cluster, func(w http.ResponseWriter, r *http.Request) (answered bool) {
		switch watch := r.URL.Query().Has("watch"); {
		case watch && r.URL.Path == "/api/v1/nodes":
			stream(w, r, "v1", "Node", nodes, func(i int) any { return generatedNode(i) })
		case watch && r.URL.Path == "/api/v1/pods":
			stream(w, r, "v1", "Pod", nodes*30, func(i int) any { return generatedPod(i, nodes) })
		default:
			return false
		}
		return true
	})
}

// frontOf passes on to the sandbox's API server the requests that answer leaves alone.
func frontOf(b testing.TB, cluster *sandboxtest.Cluster, answer func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	target, err := url.Parse(cluster.Config.Host)
	must(b, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	must(b, err)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	return front
}

// stream serves a watch that begins with every object, and then stays quiet.
func stream(w http.ResponseWriter, r *http.Request, version, kind string, count int, generate func(int) any) {
	w.Header().Set("Content-Type", "application/json")
	if events := json.NewEncoder(w); r.URL.Query().Has("sendInitialEvents") {
		// A client that leaves ends the request, which is all that an error could mean.
		for i := range count {
			_ = events.Encode(object{"type": "ADDED", "object": generate(i)})
		}
		_ = events.Encode(object{"type": "BOOKMARK", "object": object{"apiVersion": version, "kind": kind, "metadata": object{
			"resourceVersion": "1", "annotations": object{metav1.InitialEventsAnnotationKey: "true"},
		}}})
	}
	w.(http.Flusher).Flush()
	<-r.Context().Done()
}

// kubeconfigFor reaches the sandbox through front with a token, since a client certificate would end there.
func kubeconfigFor(b testing.TB, cluster *sandboxtest.Cluster, front *httptest.Server) string {
	namespace := cluster.Namespace(b)
	cluster.Apply(b, namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: berth}}\n---\n"+
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: "+namespace+"},"+
		" roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: berth, namespace: "+namespace+"}]}")
	b.Cleanup(func() {
		_ = cluster.Client.RbacV1().ClusterRoleBindings().Delete(context.Background(), namespace, metav1.DeleteOptions{})
	})
	token, err := cluster.Client.CoreV1().ServiceAccounts(namespace).CreateToken(b.Context(), "berth", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(b, err)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"c": {Server: front.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"c": {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	})
	must(b, err)
	return string(text)
}

var spread = fstest.MapFS{
	"Chart.yaml":  {Data: []byte("apiVersion: v2\nname: spread\nversion: 1.0.0\n")},
	"values.yaml": {Data: []byte("cpu: 1\napart: false\n")},
	"templates/app.yaml": {Data: []byte(`apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 3
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      {{- if .Values.apart }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: app}}}
      {{- end }}
      containers:
        - name: app
          image: example.com/app:1
          resources: {requests: {cpu: {{ .Values.cpu }}}, limits: {cpu: {{ .Values.cpu }}}}
`)},
}

// watching is a server, and a workspace of its, on a cluster of that many nodes.
func watching(b *testing.B, nodes int) (*server, servertest.Workspace) {
	s := startBehind(b, *berth, inflated(b, sandboxtest.Shared(b), nodes))
	w := s.Workspace(object{})
	checkOnce(w)
	return s, w
}

// startBehind starts a server that reaches the sandbox through front.
func startBehind(b *testing.B, program string, front *httptest.Server) *server {
	b.Cleanup(front.Close)
	kubeconfig := kubeconfigFor(b, sandboxtest.Shared(b), front)
	s := startProgram(b, program)
	s.Admin.Do("DELETE /clusters/sandbox", nil).Want(http.StatusNoContent)
	s.Admin.Do("POST /clusters", object{"name": "sandbox", "kubeconfig": kubeconfig, "allowExpiring": true}).Want(http.StatusCreated)
	s.Publish(spread)
	return s
}

// checkOnce leaves the server with the watches that checks need.
func checkOnce(w servertest.Workspace) {
	for loaded := false; !loaded; {
		answer := w.Do("POST /checks", object{"name": "app", "chart": "charts/spread"})
		if loaded = !strings.Contains(answer.Body, "still loading"); loaded {
			answer.Want(http.StatusOK, `"node":"node-0`)
		}
	}
}

func BenchmarkLargeCluster(b *testing.B) {
	s, large := watching(b, 5000)
	_, small := watching(b, 4)
	for _, row := range []struct {
		name, verdict string
		values        object
	}{
		{"passing", "runs", object{}},
		{"failing", "fails", object{"cpu": 30}},
		{"anti-affinity", "runs", object{"apart": true}},
	} {
		b.Run(row.name, func(b *testing.B) {
			verdict := `"verdict":"` + row.verdict
			costs := compare(checking(large, "charts/spread", row.values, verdict), checking(small, "charts/spread", row.values, verdict))
			report(b, costs[0], costs[1])
		})
	}
	b.Run("memory", s.reportPeakMemory)
}
