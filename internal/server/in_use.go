package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/report"
)

// InUseConsent is embedded in the input of each route that removes what instances were made from.
type InUseConsent struct {
	AllowInUse bool `query:"allowInUse" doc:"Go on although instances use it. Without it, that is a conflict which names them"`
}

// check refuses to remove what, unless no instance uses it or the caller consents. need is what the instances would then lack.
func (c InUseConsent) check(ctx context.Context, what string, instances []string, need string) error {
	if len(instances) == 0 {
		return nil
	}
	audit.Note(ctx, "usedBy", listed(instances))
	if c.AllowInUse {
		return nil
	}
	refusal := problem(http.StatusConflict, fmt.Sprintf("%s is used by %s (%s): upgrade them to %s first, or allow its removal",
		what, report.Count(len(instances), "instance"), listed(instances), need))
	refusal.Errors = []FieldError{{Location: "query.allowInUse", Message: fmt.Sprintf("the instances that use %s would keep running, and need %s at their next upgrade", what, need)}}
	refusal.Instances = instances
	return refusal
}
