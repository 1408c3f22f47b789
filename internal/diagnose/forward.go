package diagnose

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/fault"
)

// ForwardOptions choose what to forward. The zero value is the first TCP port of the first Service that has a ready pod.
type ForwardOptions struct {
	Service string
	// Port is the Service's, by name or number.
	Port string
	// LocalPort 0 means any that is free.
	LocalPort int
}

// Tunnel is a forwarded port.
type Tunnel struct {
	// Local is host:port, or a URL if the port is known to speak HTTP.
	Local   string
	Service string
	Port    int32
	Pod     string
}

// Forward listens on loopback, calls ready, and forwards until ctx ends or the pod goes away.
func (r *Release) Forward(ctx context.Context, options ForwardOptions, ready func(Tunnel)) error {
	o, err := r.observe(ctx)
	if err != nil {
		return err
	}
	s, port, pod, err := o.chooseTarget(options)
	if err != nil {
		return err
	}
	dialer, err := r.dialer(pod)
	if err != nil {
		return err
	}
	listening := make(chan struct{})
	ports := []string{fmt.Sprintf("%d:%d", options.LocalPort, targetPort(pod, port))}
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx, dialer, []string{"127.0.0.1"}, ports, listening, io.Discard, io.Discard)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case err := <-ended:
		return fmt.Errorf("forward to pod %s: %w", pod.Name, err)
	case <-listening:
	}
	bound, err := forwarder.GetPorts()
	if err != nil {
		return err
	}
	ready(Tunnel{Local: fmt.Sprintf("%s127.0.0.1:%d", urlScheme(port), bound[0].Local), Service: s.Name, Port: port.Port, Pod: pod.Name})
	return <-ended
}

func (o *observation) chooseTarget(options ForwardOptions) (service, corev1.ServicePort, *corev1.Pod, error) {
	err := fault.NotFound.Errorf("%s has no such Service and TCP port", o.Name)
	for _, s := range o.releaseServices() {
		for _, port := range s.Spec.Ports {
			portChosen := slices.Contains([]string{"", port.Name, strconv.Itoa(int(port.Port))}, options.Port)
			if port.Protocol != corev1.ProtocolTCP || !portChosen || options.Service != "" && options.Service != s.Name {
				continue
			}
			for _, pod := range o.selected(s) {
				if podutil.IsPodReady(pod) && targetPort(pod, port) != 0 {
					return s, port, pod, nil
				}
			}
			err = fault.Conflict.Errorf("no pod behind Service %s is ready; `berth diagnose %s` says why", s.Name, o.Name)
		}
	}
	return service{}, corev1.ServicePort{}, nil, err
}

func urlScheme(port corev1.ServicePort) string {
	switch name := ptr.Deref(port.AppProtocol, port.Name); {
	case strings.HasPrefix(name, "https"), port.Port == 443:
		return "https://"
	case strings.HasPrefix(name, "http"), port.Port == 80:
		return "http://"
	}
	return ""
}

// dialer prefers WebSockets, which pass more proxies, as kubectl does.
func (r *Release) dialer(pod *corev1.Pod) (httpstream.Dialer, error) {
	url := r.client.CoreV1().RESTClient().Post().Resource("pods").Namespace(pod.Namespace).Name(pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(r.config)
	if err != nil {
		return nil, err
	}
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, r.config)
	if err != nil {
		return nil, err
	}
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	return portforward.NewFallbackDialerForStreaming(tunnel, direct, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}
