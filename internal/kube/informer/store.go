package informer

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// store is what the reflector writes to. With no queue in between, an event that has been read has been stored.
type store struct{ *Informer }

func (s store) trim(object any) metav1.Object { return s.options.Trim(object.(runtime.Object)) }

func (s store) tell(change Change) {
	for _, handle := range *s.handlers.Load() {
		(*handle)(change)
	}
}

// Transformer trims the objects of a streamed list as they arrive.
func (s store) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.trim(object), nil }
}

func (s store) Add(object any) error { return s.Update(object) }

func (s store) Update(object any) error {
	after := s.trim(object)
	before := s.Get(after.GetNamespace(), after.GetName())
	err := s.objects.Update(after)
	s.tell(Change{Before: before, After: after})
	return err
}

func (s store) Delete(object any) error {
	last := s.trim(object)
	err := s.objects.Delete(last)
	s.tell(Change{Before: last})
	return err
}

func (s store) Replace(objects []any, resourceVersion string) error {
	if !s.streamed() {
		for i, object := range objects {
			objects[i] = s.trim(object)
		}
	}
	var changes []Change
	for _, object := range objects {
		after := object.(metav1.Object)
		if before := s.Get(after.GetNamespace(), after.GetName()); before == nil || before.GetResourceVersion() != after.GetResourceVersion() {
			changes = append(changes, Change{Before: before, After: after})
		}
	}
	earlier := s.List()
	if err := s.objects.Replace(objects, resourceVersion); err != nil {
		return err
	}
	for _, object := range earlier {
		if before := object.(metav1.Object); s.Get(before.GetNamespace(), before.GetName()) == nil {
			changes = append(changes, Change{Before: before, Missed: true})
		}
	}
	for _, change := range changes {
		s.tell(change)
	}
	s.listed()
	return nil
}

func (store) Resync() error { return nil }
