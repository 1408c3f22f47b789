package apiserver

import (
	"sync"
	"sync/atomic"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/capabilities"
)

// Kubernetes' packages read feature gates from one global. That global is replaced by a switch,
// and requests take turns at it: any number of one version together, different versions never.
var gates = newGateSwitch(utilfeature.DefaultMutableFeatureGate)

func init() {
	utilfeature.DefaultFeatureGate = gates
	// Whether a pod may be privileged is for Pod Security to say, as on every real cluster.
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
}

// WithGates runs f while the process's feature gates are those of the snapshot's version.
// f may read from the server, but must not write to it or call WithGates.
func (s *Server) WithGates(f func()) {
	gates.enter(s.gateMinor())
	defer gates.leave()
	f()
}

func (s *Server) gateMinor() uint {
	return min(max(s.minor, oldestMinor), newestMinor)
}

type gateSwitch struct {
	featuregate.MutableVersionedFeatureGate
	current atomic.Pointer[emulation]

	// queue is held by whoever waits for the switch, so that a busy version cannot starve another.
	queue     sync.Mutex
	idle      *sync.Cond
	users     int
	emulation map[uint]*emulation
}

type emulation struct {
	featuregate.FeatureGate
	minor uint
}

func newGateSwitch(newest featuregate.MutableVersionedFeatureGate) *gateSwitch {
	return &gateSwitch{MutableVersionedFeatureGate: newest, idle: sync.NewCond(&sync.Mutex{}), emulation: map[uint]*emulation{}}
}

func (g *gateSwitch) Enabled(feature featuregate.Feature) bool {
	if current := g.current.Load(); current != nil {
		return current.Enabled(feature)
	}
	return g.MutableVersionedFeatureGate.Enabled(feature)
}

func (g *gateSwitch) enter(minor uint) {
	g.queue.Lock()
	defer g.queue.Unlock()
	g.idle.L.Lock()
	defer g.idle.L.Unlock()
	for g.users > 0 && g.current.Load().minor != minor {
		g.idle.Wait()
	}
	if g.emulation[minor] == nil {
		emulated := g.DeepCopy()
		utilruntime.Must(emulated.SetEmulationVersion(version.MajorMinor(1, minor)))
		g.emulation[minor] = &emulation{emulated, minor}
	}
	g.current.Store(g.emulation[minor])
	g.users++
}

func (g *gateSwitch) leave() {
	g.idle.L.Lock()
	defer g.idle.L.Unlock()
	if g.users--; g.users == 0 {
		g.current.Store(nil)
		g.idle.Broadcast()
	}
}
