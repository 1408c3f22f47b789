package apiserver

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
)

// WithDefaults is a copy of a pod with the requests that it would have if it were admitted: those that its limits imply, and those of the LimitRanges.
func (s *Server) WithDefaults(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	legacyscheme.Scheme.Default(pod)
	internal, defaulted := &core.Pod{}, &corev1.Pod{}
	if legacyscheme.Scheme.Convert(pod, internal, nil) != nil {
		return pod
	}
	for _, limitRange := range List[corev1.LimitRange](s, pod.Namespace) {
		_ = limitranger.PodMutateLimitFunc(limitRange, internal) // It has no way to fail.
	}
	if legacyscheme.Scheme.Convert(internal, defaulted, nil) != nil {
		return pod
	}
	return defaulted
}
