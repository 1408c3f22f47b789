package kubelet

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/cri-streaming/pkg/streaming/portforward"

	"github.com/berth-sh/berth/internal/sandbox"
)

// serve answers the API server's calls for logs and forwarded ports.
func serve(client kubernetes.Interface, info sandbox.Info) error {
	config, err := info.ServerTLS()
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /containerLogs/{namespace}/{pod}/{container}", logs{client})
	mux.HandleFunc("/portForward/{namespace}/{pod}", forwardPort)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the sandbox's containers do not run", http.StatusNotImplemented)
	})
	server := http.Server{Addr: fmt.Sprintf("127.0.0.1:%d", info.Ports.Kubelet), Handler: mux, TLSConfig: config, ReadHeaderTimeout: time.Minute}
	return server.ListenAndServeTLS("", "")
}

func forwardPort(w http.ResponseWriter, r *http.Request) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	portforward.ServePortForward(w, r, placeholder{}, r.PathValue("pod"), "", options, time.Hour, time.Minute, portforward.SupportedProtocols)
}

// placeholder answers one HTTP request on any port of any pod.
type placeholder struct{}

func (placeholder) PortForward(_ context.Context, pod, _ string, port int32, stream io.ReadWriteCloser) error {
	defer func() { _ = stream.Close() }()
	request, err := http.ReadRequest(bufio.NewReader(stream))
	if err != nil {
		return nil // A connection that sent no request is owed no answer.
	}
	if _, err := io.Copy(io.Discard, request.Body); err != nil {
		return err
	}
	body := fmt.Sprintf("This is port %d of pod %s. The sandbox's containers do not run.\n", port, pod)
	response := http.Response{
		StatusCode: http.StatusOK, ProtoMajor: 1, ProtoMinor: 1, Close: true,
		Header:        http.Header{"Content-Type": {"text/plain; charset=utf-8"}},
		ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
	return response.Write(stream)
}
