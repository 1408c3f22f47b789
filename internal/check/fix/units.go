package fix

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
)

// misspeltBytes matches 2GB, 512mi and 1 GiB, which Kubernetes refuses.
var misspeltBytes = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?([KMGT])i?B?$`)

// correctUnits rewrites each amount of the object whose unit cannot be what was meant.
func (p proposer) correctUnits() []remedy {
	if !p.failure.InStage("api", "limits", "quota", "queue", "schedule", "start") {
		return nil
	}
	e := p.edit()
	for _, resources := range p.resources() {
		for path, node := range tree.Scalars(p.get(resources), nil) {
			if meant, ok := intendedAmount(path.Key(), tree.Text(node)); ok {
				e.set(resources.Child(path...), meant)
			} else if _, valid := parseAmount(node); !valid {
				e.dropOwnUnit(resources.Child(path...))
			}
		}
	}
	return []remedy{{changes: e.changes}}
}

// intendedAmount is what someone meant who wrote text for a resource, if that is not what Kubernetes reads.
func intendedAmount(name, text string) (any, bool) {
	if meant, suspect := apiserver.Meant(name, text); suspect {
		if number, err := strconv.ParseFloat(meant, 64); err == nil {
			return number, true
		}
		return meant, true
	}
	amount, valid := parseAmount(text)
	if isDevice(name) {
		return math.Ceil(amount), valid && amount != math.Ceil(amount)
	}
	parts := misspeltBytes.FindStringSubmatch(text)
	if valid || parts == nil {
		return nil, false
	}
	spelt := parts[1] + strings.ToUpper(parts[2]) + "i"
	if !inBytes(name) {
		return intendedAmount(name, spelt)
	}
	return spelt, true
}

// dropOwnUnit is for a value of 1Gi to which the template adds Mi: it becomes 1024.
func (e *edit) dropOwnUnit(field trace.Field) {
	link, linked := e.source(field)
	if !linked {
		return
	}
	old, _ := link.Value.Get(e.tracer.Values)
	amount, valid := parseAmount(old)
	suffix, added := strings.CutPrefix(tree.Text(e.tracer.Get(field)), tree.Text(old))
	if unit, known := parseAmount("1" + suffix); valid && added && known {
		e.add(link.Value, math.Round(amount/unit*1000)/1000)
	}
}
