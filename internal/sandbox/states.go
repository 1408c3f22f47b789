package sandbox

// StateAnnotation on a pod chooses the State of its first container, or of the one that
// ContainerAnnotation names. It can be changed while the pod runs. Without it a pod becomes
// ready, or completes if it belongs to a Job or is a Helm hook.
const (
	StateAnnotation     = "sandbox.berth.sh/state"
	ContainerAnnotation = "sandbox.berth.sh/container"
)

// State is something that a real kubelet could report of a pod.
type State string

const (
	// Running is ready, and never completes.
	Running State = "running"
	// Pulling is a slow image pull.
	Pulling State = "pulling"
	// Loading runs, but has yet to pass its probes.
	Loading State = "loading"
	// ImagePullFailed is backing off from an image that does not exist.
	ImagePullFailed State = "image-pull-failed"
	// CrashLoop has exited with status 1 several times.
	CrashLoop State = "crash-loop"
	// OutOfMemory has been killed at its memory limit several times.
	OutOfMemory State = "out-of-memory"
	// ProbeFailed has been restarted several times by its liveness probe.
	ProbeFailed State = "probe-failed"
	// ConfigError refers to a Secret that does not exist.
	ConfigError State = "config-error"
	// Failed has exited with status 1 for good, as a Job's pod does.
	Failed State = "failed"
	// Evicted was ended for want of disk. In a Deployment's template it makes pods without end.
	Evicted State = "evicted"
)
