package workspace

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

// PutSecret creates or replaces a Secret in the binding's namespace. Berth keeps no copy.
func (w *Workspaces) PutSecret(ctx context.Context, b Binding, name string, content SecretContent, when etag.Condition) (StoredSecret, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return StoredSecret{}, fault.Invalid.Errorf("a Secret's name has lower-case letters, digits, dashes and dots")
	}
	kind, data, err := content.encode()
	if err != nil {
		return StoredSecret{}, err
	}
	secrets, err := w.secretsOf(ctx, b)
	if err != nil {
		return StoredSecret{}, err
	}
	var secret *corev1.Secret
	err = retry.OnError(retry.DefaultRetry, raced, func() (err error) {
		secret, err = writeSecret(ctx, secrets, &corev1.Secret{ObjectMeta: b.meta(b.Namespace, name), Type: kind, Data: data}, content.Keep, when)
		return err
	})
	switch {
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err):
		return StoredSecret{}, fault.Invalid.Errorf("the cluster refuses it: %w", err)
	case err != nil:
		return StoredSecret{}, cluster.Failure(b.Cluster, err)
	}
	return describeSecret(secret), nil
}

// writeSecret writes over the resourceVersion that met the condition. The cluster refuses that if it has another by then.
func writeSecret(ctx context.Context, secrets corev1client.SecretInterface, wanted *corev1.Secret, keep []string, when etag.Condition) (*corev1.Secret, error) {
	stored, err := secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		if err := when.Check("Secret "+wanted.Name, ""); err != nil {
			return nil, err
		}
		if _, err := withKept(nil, nil, keep); err != nil {
			return nil, err
		}
		created, err := secrets.Create(ctx, wanted, metav1.CreateOptions{FieldManager: "berth"})
		if err == nil {
			noteSecretChanges(ctx, nil, created.Data)
		}
		return created, err
	case err != nil:
		return nil, err
	case stored.Labels[Label] == "":
		return nil, fault.Conflict.Errorf("Secret %s exists and was not stored through Berth: choose another name", wanted.Name)
	}
	if err := when.Check("Secret "+wanted.Name, describeSecret(stored).ETag); err != nil {
		return nil, err
	}
	before := stored.Data
	stored.Type = wanted.Type
	if stored.Data, err = withKept(wanted.Data, stored.Data, keep); err != nil {
		return nil, err
	}
	updated, err := secrets.Update(ctx, stored, metav1.UpdateOptions{FieldManager: "berth"})
	if err == nil {
		noteSecretChanges(ctx, before, updated.Data)
	}
	if apierrors.IsNotFound(err) {
		// It was deleted meanwhile, which the next try finds.
		err = apierrors.NewConflict(corev1.Resource("secrets"), wanted.Name, err)
	}
	return updated, err
}

// withKept returns the given values, and the stored ones of the keys to keep.
func withKept(given, stored map[string][]byte, keep []string) (map[string][]byte, error) {
	data := map[string][]byte{}
	maps.Copy(data, given)
	for _, key := range keep {
		value, found := stored[key]
		if !found {
			return nil, fault.Invalid.Fieldf("keep", "key %q has no stored value to keep", key)
		}
		data[key] = value
	}
	return data, nil
}

// DeleteSecret removes a Secret that was stored through Berth.
func (w *Workspaces) DeleteSecret(ctx context.Context, b Binding, name string, when etag.Condition) error {
	secrets, err := w.secretsOf(ctx, b)
	if err != nil {
		return err
	}
	return cluster.Failure(b.Cluster, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := b.storedSecret(ctx, secrets, name)
		if err != nil {
			return err
		}
		if err := when.Check("Secret "+name, describeSecret(stored).ETag); err != nil {
			return err
		}
		return unlessGone(secrets.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(stored.ResourceVersion)))
	}))
}
