package values

import (
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Reuse is what an upgrade does with the values of the release that it replaces.
type Reuse int

const (
	// ReuseIfNoneGiven is Helm's default: the earlier values all stay if none is given, and all go otherwise.
	ReuseIfNoneGiven Reuse = iota
	// ResetValues is --reset-values.
	ResetValues
	// ReuseValues is --reuse-values, which also keeps the earlier chart's defaults.
	ReuseValues
	// ResetThenReuseValues is --reset-then-reuse-values.
	ResetThenReuseValues
)

// Previous is the revision that an upgrade starts from.
type Previous struct {
	Revision int
	// Values is the release's Config, and Defaults its Chart.Values.
	Values, Defaults map[string]any
	Reuse            Reuse
}

// Upgrading has the stack treat the earlier values as Helm would. Layers added later count too:
// one more value can make Helm drop all of the earlier ones.
func (s Stack) Upgrading(from Previous) Stack {
	s.previous = &from
	return s
}

// ReusedDefaults is what takes the place of the chart's defaults under --reuse-values, or nil.
func (s Stack) ReusedDefaults() map[string]any {
	if s.previous == nil || s.previous.Reuse != ReuseValues {
		return nil
	}
	stored := &chart.Chart{Metadata: &chart.Metadata{}, Values: ForHelm(s.previous.Defaults)}
	// Only a subchart can make this fail, and a stored release holds none.
	reused, _ := util.CoalesceValues(stored, ForHelm(s.previous.Values))
	return reused
}

func (p *Previous) kept(supplied map[string]any) bool {
	return p != nil && p.Reuse != ResetValues && (p.Reuse != ReuseIfNoneGiven || len(supplied) == 0)
}

// apply may change supplied.
func (p *Previous) apply(supplied map[string]any) map[string]any {
	if !p.kept(supplied) {
		return supplied
	}
	return util.CoalesceTables(supplied, ForHelm(p.Values))
}

func (p *Previous) layer() *Layer {
	return &Layer{Name: fmt.Sprintf("revision %d", p.Revision), Values: p.Values, role: previous}
}
