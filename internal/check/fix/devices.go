package fix

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/snapshot"
)

// blamed is a field that an error blames, with the rendered object that holds it.
type blamed struct {
	*subject
	trace.Field
}

// claimFields are the blamed fields of one name in the chart's ResourceClaims and ResourceClaimTemplates.
func (p proposer) claimFields(key string) (found []blamed) {
	fields := slices.Clone(p.failure.Elsewhere)
	for _, path := range p.failure.Fields {
		fields = append(fields, cause.Field{Object: p.failure.Object, Path: path})
	}
	for _, field := range fields {
		path, kind := tree.ParseField(field.Path), field.Object.Kind
		if o := p.subjectOf(p.state, field.Object); o != nil && path.Key() == key && (kind == snapshot.ResourceClaim || kind == snapshot.ResourceClaimTemplate) {
			found = append(found, blamed{o, o.field(path...)})
		}
	}
	return found
}

// fewerDevices lowers the counts of a claim's requests to what can be had, and never to none.
func (p proposer) fewerDevices() []remedy {
	counts := p.claimFields("count")
	if !isShortage(p.failure) || len(counts) == 0 {
		return nil
	}
	fitting := func(count blamed) float64 {
		class, _ := count.get(count.field(count.Path.Parent().Child("deviceClassName")...)).(string)
		if short := shortfallOf(p.failure, dra.QuotaKey(class)); short != nil {
			return availableShare(*short)
		}
		// The quota counts the class under the name of its extended resource.
		if p.failure.InStage("quota") && len(p.failure.Shortfalls) > 0 {
			return availableShare(p.failure.Shortfalls[0])
		}
		return 1
	}
	// A constraint leaves no amount to go by.
	return slices.Concat(p.lowerCounts(counts, fitting), p.lowerCounts(counts, func(blamed) float64 { return 0.5 }), p.lowerCounts(counts, func(blamed) float64 { return 0 }))
}

func (p proposer) lowerCounts(counts []blamed, share func(blamed) float64) []remedy {
	e := p.edit()
	for _, count := range counts {
		now, _ := parseAmount(count.get(count.Field))
		if fewer := max(math.Floor(now*share(count)+epsilon), 1); fewer < now {
			e.setAmount(count.Field, "", fewer)
		}
	}
	return e.remedy(fmt.Sprintf("%s gets fewer devices, which its model must still fit into", p.subject))
}

// smallerDevices lowers a quantity in a selector that no device meets to the most that one has.
func (p proposer) smallerDevices() (remedies []remedy) {
	rule, _ := p.failure.Rule.(cause.Unschedulable)
	for _, short := range rule.Devices {
		for _, name := range slices.Sorted(maps.Keys(short.Largest)) {
			largest := new(short.Largest[name])
			for _, selectors := range p.claimFields("selectors") {
				for _, link := range p.Tracer.Sources(selectors.Field) {
					now, _ := p.valueIn(p.state, link.Value)
					if amount, ok := parseAmount(now); ok && amount > largest.AsApproximateFloat64() {
						cost := fmt.Sprintf("%s gets devices with less %s, which its model must still fit into", p.subject, name)
						remedies = append(remedies, remedy{changes: []tree.Change{{Path: link.Value, Value: largest.String()}}, cost: cost})
					}
				}
			}
		}
	}
	return remedies
}

// useExistingDeviceClass names the cluster's only class, or one that is spelt almost alike.
func (p proposer) useExistingDeviceClass() (remedies []remedy) {
	if p.failure.Rule != cause.MissingDeviceClass {
		return nil
	}
	classes := p.Snapshot.List(snapshot.DeviceClass, "")
	for _, class := range classes {
		if len(classes) > 1 && levenshtein.ComputeDistance(class.GetName(), p.failure.Related.Name) > 2 {
			continue
		}
		e := p.edit()
		for _, name := range p.claimFields("deviceClassName") {
			e.set(name.Field, class.GetName())
		}
		remedies = append(remedies, e.remedy(fmt.Sprintf("the devices of class %s may not be those that were meant", class.GetName()))...)
	}
	return remedies
}
