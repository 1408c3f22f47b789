package scheduler

import corev1 "k8s.io/api/core/v1"

// ExactRoom is how many more pods like one the nodes take without evicting any. It reports false unless the pod is Fungible.
func (s *Scheduler) ExactRoom(request Request) (pods int, exact bool, err error) {
	if !s.Fungible(request) {
		return 0, false, nil
	}
	request.Pod = new(*request.Pod)
	request.Pod.Spec.NodeName = ""
	c, err := s.begin(request, everyPlugin)
	if err != nil || hasHostPorts(c) {
		return 0, false, err
	}
	needs := needsOf(request.Pod)
	for i := range c.candidates {
		node := c.nodes.all[i]
		if !c.filter(c.state, node).IsSuccess() {
			continue
		}
		fit := free(node, corev1.ResourcePods)
		for _, n := range needs {
			if n.each > 0 {
				fit = min(fit, free(node, n.name)/n.each)
			}
		}
		pods += int(fit)
	}
	return pods, true, nil
}
