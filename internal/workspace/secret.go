package workspace

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

// SecretContent is either keys with values, or a login for pulling images.
type SecretContent struct {
	Data       map[string]string `json:"data,omitempty" doc:"Text by key"`
	BinaryData map[string][]byte `json:"binaryData,omitempty" doc:"Base64 by key"`
	Keep       []string          `json:"keep,omitempty" doc:"Keys of the stored Secret that stay, with their values"`
	ImagePull  *ImagePullLogin   `json:"imagePull,omitempty"`
}

// ImagePullLogin is what a pod's imagePullSecrets need.
type ImagePullLogin struct {
	Server   string `json:"server" minLength:"1"`
	Username string `json:"username" minLength:"1"`
	Password string `json:"password" minLength:"1"`
}

// StoredSecret is all that the API tells of a Secret.
type StoredSecret struct {
	Name      string    `json:"name"`
	Type      string    `json:"type"`
	Keys      []string  `json:"keys"`
	CreatedAt time.Time `json:"createdAt"`
	// Version is the cluster's resourceVersion, so it also follows changes that were made beside Berth.
	etag.Version
}

// Secrets lists those that members stored through Berth, by name. Charts' and Helm's own are left out.
func (w *Workspaces) Secrets(ctx context.Context, b Binding, page db.Page) (db.List[StoredSecret], error) {
	secrets, err := w.secretsOf(ctx, b)
	if err != nil {
		return db.List[StoredSecret]{}, err
	}
	list, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: Label})
	if err != nil {
		return db.List[StoredSecret]{}, cluster.Failure(b.Cluster, err)
	}
	var stored []StoredSecret
	for _, secret := range list.Items {
		if secret.Name > page.After {
			stored = append(stored, describeSecret(&secret))
		}
	}
	return db.Cut(page, stored, func(s StoredSecret) string { return s.Name }), nil
}

// Secret returns the name, keys and version of one that was stored through Berth.
func (w *Workspaces) Secret(ctx context.Context, b Binding, name string) (StoredSecret, error) {
	secrets, err := w.secretsOf(ctx, b)
	if err != nil {
		return StoredSecret{}, err
	}
	secret, err := b.storedSecret(ctx, secrets, name)
	if err != nil {
		return StoredSecret{}, cluster.Failure(b.Cluster, err)
	}
	return describeSecret(secret), nil
}

func (b Binding) storedSecret(ctx context.Context, secrets corev1client.SecretInterface, name string) (*corev1.Secret, error) {
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && secret.Labels[Label] == "" {
		return nil, fault.NotFound.Errorf("workspace %s has no stored Secret %q", b.Workspace, name)
	}
	return secret, err
}

// secretsOf acts with the tenant's token, as everything that touches a tenant's Secrets must.
func (w *Workspaces) secretsOf(ctx context.Context, b Binding) (corev1client.SecretInterface, error) {
	client, err := w.tenant(ctx, b)
	if err != nil {
		return nil, err
	}
	return client.CoreV1().Secrets(b.Namespace), nil
}

func (c SecretContent) encode() (corev1.SecretType, map[string][]byte, error) {
	if hasData := len(c.Data)+len(c.BinaryData)+len(c.Keep) > 0; hasData == (c.ImagePull != nil) {
		return "", nil, fault.Invalid.Fieldf("data", "give either keys with values, or a registry's login")
	}
	if login := c.ImagePull; login != nil {
		config, err := json.Marshal(map[string]any{"auths": map[string]any{login.Server: map[string]string{
			"username": login.Username, "password": login.Password,
			"auth": base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password)),
		}}})
		return corev1.SecretTypeDockerConfigJson, map[string][]byte{corev1.DockerConfigJsonKey: config}, err
	}
	data := map[string][]byte{}
	maps.Copy(data, c.BinaryData)
	for key, text := range c.Data {
		data[key] = []byte(text)
	}
	for _, key := range c.Keep {
		if _, given := data[key]; given {
			return "", nil, fault.Invalid.Fieldf("keep", "key %q cannot both keep its value and get a new one", key)
		}
	}
	return corev1.SecretTypeOpaque, data, nil
}

func describeSecret(secret *corev1.Secret) StoredSecret {
	keys := slices.AppendSeq([]string{}, maps.Keys(secret.Data))
	slices.Sort(keys)
	return StoredSecret{Name: secret.Name, Type: string(secret.Type), Keys: keys, CreatedAt: secret.CreationTimestamp.Time,
		Version: etag.Version{ETag: etag.Quote(secret.ResourceVersion)}}
}
