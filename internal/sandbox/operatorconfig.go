package sandbox

import (
	"context"
	"maps"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

type object = map[string]any

// Kueue either manages a certificate itself or reads one from /etc. So it manages one, for webhooks that
// do not exist, and serves the sandbox's certificate, which it finds in its folder.
const (
	kueueNamespace     = "kueue-system"
	kueueUnusedSecret  = "unused-certificate"
	kueueUnusedService = "unused-webhook-service"
)

func (i Info) webhookPort(o operator) int {
	return map[string]int{LWS: i.Ports.LWS, JobSet: i.Ports.JobSet, Kueue: i.Ports.Kueue}[o.name]
}

// writeOperatorConfig writes the released configuration, changed only in how the operator listens, and returns its path.
func (i Info) writeOperatorConfig(o operator) (string, error) {
	if err := i.copyCertificate(i.path("operators")); err != nil {
		return "", err
	}
	data, err := os.ReadFile(o.file("config.yaml"))
	if err != nil {
		return "", err
	}
	config := object{}
	if err := yaml.Unmarshal(data, &config); err != nil {
		return "", err
	}
	maps.Copy(config, i.listening(o))
	if data, err = yaml.Marshal(config); err != nil {
		return "", err
	}
	path := i.path("operators", o.name+".yaml")
	return path, os.WriteFile(path, data, 0o600)
}

func (i Info) listening(o operator) object {
	settings := object{
		"webhook":                object{"host": "127.0.0.1", "port": i.webhookPort(o), "certDir": i.path("operators")},
		"health":                 object{"healthProbeBindAddress": "0"},
		"metrics":                object{"bindAddress": "0"},
		"leaderElection":         object{"leaderElect": false},
		"internalCertManagement": object{"enable": false},
	}
	if o.name == Kueue {
		settings["namespace"] = kueueNamespace
		settings["internalCertManagement"] = object{"enable": true, "webhookSecretName": kueueUnusedSecret, "webhookServiceName": kueueUnusedService}
		settings["featureGates"] = object{"VisibilityOnDemand": false} // Its server listens on every address.
	}
	return settings
}

// copyCertificate puts the sandbox's certificate into a folder, under the names that a webhook server expects.
func (i Info) copyCertificate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, source := range map[string]string{"tls.crt": i.certFile(), "tls.key": i.keyFile()} {
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) prepareForKueue(ctx context.Context) error {
	core := s.client.CoreV1()
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: kueueNamespace}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = core.Secrets(kueueNamespace).Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: kueueUnusedSecret}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
