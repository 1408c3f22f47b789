// Package berth tells whether a Helm release will run on a cluster, why not, and which change of
// values makes it run. It gives the same report as `berth check`, and changes nothing in the cluster.
//
// A chart is an untrusted program, so Check renders it in a child process with limits on time and
// memory. That child is your own program started again; this package takes it over while it is
// initialised, before main runs.
//
// # Global state
//
// Berth runs Kubernetes' own validation, admission and scheduling in your process, and they are configured
// through globals. Importing this package changes these:
//
//   - DefaultFeatureGate of k8s.io/apiserver/pkg/util/feature is wrapped. While a check runs, it answers for
//     the version of the cluster that is checked. At other times it answers as DefaultMutableFeatureGate does.
//   - k8s.io/kubernetes/pkg/capabilities is initialised with AllowPrivileged, so a later Initialize has no effect.
//   - The Scheme of k8s.io/kubernetes/pkg/api/legacyscheme gets the built-in API groups, with
//     apiextensions.k8s.io and apiregistration.k8s.io.
//   - encoding/gob has map[any]any registered.
//
// The first check that places a pod creates the metrics of k8s.io/kubernetes/pkg/scheduler/metrics, unless
// you have. It does not register them.
//
// The libraries that Berth imports change these when they are initialised:
//
//   - DefaultMutableFeatureGate gets Kubernetes' gates, and k8s.io/client-go/features reads client-go's
//     from there, no longer from the KUBE_FEATURE_ variables.
//   - The Scheme of k8s.io/client-go/kubernetes/scheme gets apiextensions.k8s.io, from Helm.
//   - k8s.io/component-base/metrics/legacyregistry gets the API server's metrics, and controller-runtime's
//     registry gets its client's. The requests, work queues and leader election of client-go each get a
//     metrics provider, and only the first provider that is set counts.
//   - gRPC logs through klog.
//   - http.DefaultServeMux serves /debug/vars, /debug/requests and /debug/events.
//   - database/sql has a driver named postgres, from Helm.
//
// Your flags, klog's settings, Helm's ManagedFieldsManager and the garbage collector's settings stay as they are.
package berth
