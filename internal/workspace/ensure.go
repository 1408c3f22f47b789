package workspace

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

type object[T any] interface {
	GetName() string
	DeepCopy() T
}

type objects[T any] interface {
	deleter
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	Create(ctx context.Context, object T, options metav1.CreateOptions) (T, error)
	Update(ctx context.Context, object T, options metav1.UpdateOptions) (T, error)
}

// ensure runs mend on the stored object, or on blank if there is none, and writes it if that changed it.
// Server-side apply would not do: it leaves in place what somebody else has added.
func ensure[T object[T]](ctx context.Context, api objects[T], blank T, mend func(T)) (result T, err error) {
	err = retry.OnError(retry.DefaultRetry, raced, func() error {
		stored, err := api.Get(ctx, blank.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			mend(blank)
			result, err = api.Create(ctx, blank, metav1.CreateOptions{FieldManager: "berth"})
			return err
		}
		if err != nil {
			return err
		}
		result = stored.DeepCopy()
		if mend(result); !equality.Semantic.DeepEqual(stored, result) {
			result, err = api.Update(ctx, result, metav1.UpdateOptions{FieldManager: "berth"})
		}
		return err
	})
	return result, err
}

func raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// amend is ensure for an object that must exist.
func amend[T object[T]](ctx context.Context, api objects[T], name string, mend func(T)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := api.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		mended := stored.DeepCopy()
		if mend(mended); !equality.Semantic.DeepEqual(stored, mended) {
			_, err = api.Update(ctx, mended, metav1.UpdateOptions{FieldManager: "berth"})
		}
		return err
	})
}

// ensureAnew is ensure for an object with an immutable field: if that has drifted, the object is replaced.
func ensureAnew[T object[T]](ctx context.Context, api objects[T], blank T, mend func(T)) (T, error) {
	result, err := ensure(ctx, api, blank, mend)
	if !apierrors.IsInvalid(err) {
		return result, err
	}
	if err := remove(ctx, api, blank.GetName()); err != nil {
		return result, err
	}
	return ensure(ctx, api, blank, mend)
}
