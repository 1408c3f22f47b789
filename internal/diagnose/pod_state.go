package diagnose

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/report"
)

// PodState is one pod.
type PodState struct {
	Name         string            `json:"name"`
	Workload     report.Object     `json:"workload"`
	Node         string            `json:"node,omitempty"`
	Status       string            `json:"status" doc:"One word, such as Running, CrashLoopBackOff, or Queued while Kueue holds it back"`
	Ready        bool              `json:"ready"`
	Finished     bool              `json:"finished,omitempty" doc:"It has succeeded or failed, and holds nothing any more"`
	Failing      bool              `json:"failing,omitempty" doc:"It has failed, or has a container that has ended or cannot start, and its workload has not got over that"`
	Restarts     int32             `json:"restarts"`
	CreatedAt    time.Time         `json:"createdAt"`
	Containers   []ContainerState  `json:"containers"`
	Log          PodLog            `json:"log" doc:"The log that best explains its state"`
	Accelerators map[string]string `json:"accelerators,omitempty" doc:"The GPUs, slices and shares that it asks for, by quota key"`
	Devices      []PodDevices      `json:"devices,omitempty" doc:"What it has or awaits through ResourceClaims"`
}

// ContainerState is one container of a pod.
type ContainerState struct {
	Name     string `json:"name"`
	Image    string `json:"image"`
	Init     bool   `json:"init,omitempty"`
	Status   string `json:"status"`
	Ready    bool   `json:"ready"`
	HasLog   bool   `json:"hasLog" doc:"It runs, or has run"`
	Restarts int32  `json:"restarts" doc:"Above 0, it has a previous log"`
}

// PodLog is one run of one of a pod's containers.
type PodLog struct {
	Container string `json:"container"`
	Previous  bool   `json:"previous" doc:"The run before the last restart"`
}

func (o *observation) podState(w *workload, pod *corev1.Pod) PodState {
	containers := containersOf(w, pod)
	state := PodState{
		Name: pod.Name, Workload: w.object, Node: pod.Spec.NodeName, Status: podWord(pod, containers), Ready: podutil.IsPodReady(pod),
		Finished: podutil.IsPodTerminal(pod), CreatedAt: pod.CreationTimestamp.Time, Log: PodLog{Container: mainContainer(w, pod)}, Accelerators: acceleratorsOf(pod), Devices: o.devicesOf(pod),
	}
	for _, c := range containers {
		state.Restarts += c.status.RestartCount
		state.Containers = append(state.Containers, ContainerState{
			Name: c.Name, Image: c.Image, Init: c.init, Status: c.word(), Ready: c.status.Ready, HasLog: c.hasLog(), Restarts: c.status.RestartCount,
		})
	}
	i := slices.IndexFunc(containers, container.fails)
	if i >= 0 {
		c := containers[i]
		state.Log = PodLog{Container: c.Name, Previous: c.status.RestartCount > 0 && c.status.State.Terminated == nil}
	}
	gotOver := pod.DeletionTimestamp != nil || !slices.Contains(w.Pods, pod) || pod.Status.Phase == corev1.PodFailed && w.Done && w.Failure == "" && w.awaited()
	state.Failing = !gotOver && (i >= 0 || pod.Status.Phase == corev1.PodFailed)
	return state
}

func podWord(pod *corev1.Pod, containers []container) string {
	i := slices.IndexFunc(containers, func(c container) bool { return !c.through() })
	switch {
	case pod.DeletionTimestamp != nil:
		return "Terminating"
	case pod.Status.Reason != "":
		return pod.Status.Reason
	case gatedByKueue(pod):
		return "Queued"
	case i >= 0 && pod.Status.Phase != corev1.PodSucceeded:
		return containers[i].word()
	}
	return string(pod.Status.Phase)
}

func (c container) word() string {
	switch state := c.status.State; {
	case state.Running != nil:
		return "Running"
	case state.Terminated != nil:
		return cmp.Or(state.Terminated.Reason, "Terminated")
	default:
		return cmp.Or(c.waiting().Reason, "Pending")
	}
}

func (c container) hasLog() bool { return c.status.State.Running != nil || c.lastEnd() != nil }

// fails is false of a container that only takes its time, as in a pull or while a model loads.
// It is also false in a pod that has succeeded, whose sidecars were stopped and may have ended with any code.
func (c container) fails() bool {
	onItsWay := slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.waiting().Reason)
	return c.pod.Status.Phase != corev1.PodSucceeded && !c.through() && (c.lastEnd() != nil || !onItsWay)
}
