package described

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// review points a cause at the fields that the object has, and doubts it unless it holds for the real pods too.
func (p *play) review(c cause.Cause) cause.Cause {
	var fields []string
	for _, field := range c.Fields {
		field = p.inObject(field)
		if request, ok := p.requestBehind(field); ok {
			field, c = request, ofRequest(c)
		}
		if field != "" && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	if c.Fields = fields; strings.HasPrefix(c.Container, unknownName) {
		c.Container = ""
	}
	switch {
	case !c.Fails():
	case c.Transient && p.old.mayBeOthers && len(p.old.pods) == 0:
		return c.Doubted(cause.Doubt{Gap: p.w.Gap(cause.RunningPods, cause.PodsNotFound, "")})
	case p.isJob() && p.w.Before != nil && p.w.Before.Object["status"] == nil && len(p.old.pods) == 0:
		return c.Doubted(cause.Doubt{Gap: p.w.Gap(cause.RunningPods, cause.EndNotShown, "")})
	case !p.Verified && !p.holdsForRealPods(c):
		return c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.OperatorMayChangePods}, Gap: p.lowerBound()})
	}
	return c
}

// holdsForRealPods is true of what no container, default or setting that the operator adds could lift.
func (p *play) holdsForRealPods(c cause.Cause) bool {
	switch {
	case c.InStage("quota"):
		// The real pod may be outside a quota's scopes.
		return !c.HasNote(cause.QuotaScopes)
	case c.InStage("schedule"):
		// Without a pod spec, the pods may have a priority with which they evict others.
		return !c.Transient || !slices.ContainsFunc(p.w.Sets, func(set *workload.Replicas) bool { return set.SpecPath() == "" })
	}
	// Admission refuses an outline only for its size.
	return !c.InStage("start")
}

// inObject turns a path in a template that was put together from parts into the path of that part. It gives "" if there is none.
func (p *play) inObject(field string) string {
	for _, set := range p.w.Sets {
		inSpec, found := strings.CutPrefix(field, set.TemplatePath+".spec.")
		if set.Parts == nil || !found {
			continue
		}
		for i, container := range set.Parts.Containers {
			if rest, found := strings.CutPrefix(inSpec, fmt.Sprintf("containers[%d]", i)); found {
				if inResources, found := strings.CutPrefix(rest, ".resources"); found {
					return container.ResourcesPath + inResources
				}
				return container.Path + rest
			}
		}
		if set.Parts.SpecPath == "" {
			return ""
		}
		return set.Parts.SpecPath + "." + inSpec
	}
	return field
}

// requestBehind is the path of the request from which an outline took a limit that the object does not state.
func (p *play) requestBehind(limit string) (request string, ok bool) {
	root, request := place{value: p.w.Object.Object}, strings.Replace(limit, ".limits[", ".requests[", 1)
	return request, !p.Verified && root.one(path(limit)).value == nil && root.one(path(request)).value != nil
}

// ofRequest turns a limit above a LimitRange's maximum into the request that it stands for.
func ofRequest(c cause.Cause) cause.Cause {
	if outside, ok := c.Rule.(cause.OutsideLimitRange); ok {
		short := c.Shortfalls[0]
		outside.Side, short.Resource = "request", "requests."+outside.Resource
		c.Rule, c.Shortfalls = outside, []cause.Shortfall{short}
	}
	return c
}
