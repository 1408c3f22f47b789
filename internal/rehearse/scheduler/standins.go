package scheduler

import corev1 "k8s.io/api/core/v1"

// heldIn marks a stand-in with the namespace of the operation that it stands for.
const heldIn = "berth.sh/held-in"

// StandIns are the held pods that ask for extended resources, by the namespace of their operation. own is the release's.
func (s *Scheduler) StandIns(own string) map[string][]*corev1.Pod {
	found := map[string][]*corev1.Pod{}
	for _, namespace := range []string{own, elsewhere} {
		for _, pod := range s.PodsOf(namespace) {
			// A real pod's UID is never its name, whatever its annotations say.
			if in := pod.Annotations[heldIn]; in != "" && string(pod.UID) == pod.Name {
				found[in] = append(found[in], pod)
			}
		}
	}
	return found
}
