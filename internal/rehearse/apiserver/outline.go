package apiserver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/grant"
)

// CreateOutline is CreatePod for a pod that holds only a part of the real one. It is refused only for being too large,
// which nothing that is added to it can mend. If its resources are exact, it meets all the rules about resources.
func (s *Server) CreateOutline(pod *corev1.Pod, exact bool) (*corev1.Pod, Result) {
	r, stored := s.sendTyped(pod, func(r *request, versioned runtime.Object) *entry {
		r.at.name = r.generateName(pod.GenerateName)
		metaOf(versioned).SetName(r.at.name)
		metaOf(versioned).SetUID(r.nextUID())
		return r.commitOutline(versioned, exact)
	})
	if stored == nil {
		return nil, r.Result
	}
	return stored.typed().(*corev1.Pod).DeepCopy(), r.Result
}

func (r *request) commitOutline(versioned runtime.Object, exact bool) *entry {
	var err error
	if r.object, err = r.kind.toInternal(versioned); err != nil {
		r.reject(cause.RequestRejected, err)
		return nil
	}
	pod := r.object.(*core.Pod)
	stated := pod.Spec.DeepCopy()
	if r.mutatePod(pod); !exact {
		// The operator may state less than a LimitRange's defaults.
		pod.Spec.Containers, pod.Spec.InitContainers, r.injected = stated.Containers, stated.InitContainers, nil
	}
	excuse := func() {
		r.Causes = slices.DeleteFunc(r.Causes, func(c cause.Cause) bool { return !isTooLarge(c) && (!exact || !c.InStage("limits", "quota")) })
	}
	r.checkLimits()
	excuse()
	withinLimits := !r.stopped()
	if r.checkGrants(); withinLimits {
		r.checkQuota()
	}
	excuse()
	if versioned, err = r.kind.toVersioned(r.object); err != nil {
		r.reject(cause.RequestRejected, err)
	}
	if r.stopped() {
		return nil
	}
	stored := newEntry(versioned)
	r.store(stored)
	return stored
}

func isTooLarge(c cause.Cause) bool {
	outside, _ := c.Rule.(cause.OutsideLimitRange)
	return c.Rule == cause.QuotaExceeded || outside.Bound == cause.LimitRangeMaximum || c.Code() == grant.AcceleratorCode
}
