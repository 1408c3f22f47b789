package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// operatorLabel marks the webhook configurations that the sandbox has made.
const operatorLabel = "sandbox.berth.sh/operator"

func (i Info) webhookURL(o operator, path string) string {
	return "https://" + loopback(i.webhookPort(o)) + path
}

// removeWebhooks removes those of the last run: with their operator gone they would refuse every pod.
func (s *Sandbox) removeWebhooks(ctx context.Context) error {
	client, ours := s.client.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: operatorLabel}
	return errors.Join(
		client.MutatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, ours),
		client.ValidatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, ours))
}

// registerWebhooks points an operator's released webhooks at its port, once each of them answers.
func (s *Sandbox) registerWebhooks(ctx context.Context, o operator) error {
	if !o.hasWebhooks() {
		return nil
	}
	// A validating webhook has no field that a mutating one lacks, so one type reads both.
	manifests, err := readManifests[admissionv1.MutatingWebhookConfiguration](o.file("webhooks.yaml"))
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		if !strings.HasSuffix(manifest.Kind, "WebhookConfiguration") {
			continue
		}
		manifest.Name, manifest.Labels = o.name+"-"+manifest.Name, map[string]string{operatorLabel: o.name}
		if err := s.redirect(ctx, o, manifest.Webhooks); err != nil {
			return err
		}
		if err := s.put(ctx, admissionv1.SchemeGroupVersion.WithResource(strings.ToLower(manifest.Kind)+"s"), manifest); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) redirect(ctx context.Context, o operator, webhooks []admissionv1.MutatingWebhook) error {
	ca, err := os.ReadFile(s.caFile())
	if err != nil {
		return err
	}
	roots, err := cert.NewPoolFromBytes(ca)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	defer client.CloseIdleConnections()
	for n, webhook := range webhooks {
		url := s.webhookURL(o, *webhook.ClientConfig.Service.Path)
		webhooks[n].ClientConfig = admissionv1.WebhookClientConfig{URL: &url, CABundle: ca}
		if err := s.await(ctx, o.name, func(ctx context.Context) error { return answers(ctx, client, url) }); err != nil {
			return err
		}
	}
	return nil
}

func answers(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode == http.StatusNotFound {
		err = errors.New(url + " is not served yet")
	}
	return errors.Join(err, response.Body.Close())
}
