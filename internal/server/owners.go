package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/berth-sh/berth/internal/audit"
)

// NoOwnerField is the location of the error that refuses to take a workspace's last owner away.
const NoOwnerField = "query.allowNoOwner"

// OwnerConsent is embedded in the input of each route that can take an owner away.
type OwnerConsent struct {
	AllowNoOwner bool `query:"allowNoOwner" doc:"Go on although a workspace loses its last owner. Without it, that is a conflict"`
}

// changeAccess makes a change to what a user may do, unless a workspace would lose its last owner without consent.
// It then revokes the kubeconfigs that the change has ended.
func (s *Server) changeAccess(ctx context.Context, username string, consent OwnerConsent, change func(context.Context) error) error {
	return s.revoking(ctx, s.DB.Tx(ctx, func(ctx context.Context) error {
		ownerless, err := s.Workspaces.LeftWithoutOwner(ctx, username, change)
		if err != nil || len(ownerless) == 0 {
			return err
		}
		names := fmt.Sprintf("%.1000s", strings.Join(ownerless, ", "))
		audit.Note(ctx, "lastOwnerOf", names)
		if consent.AllowNoOwner {
			return nil
		}
		refusal := problem(http.StatusConflict, fmt.Sprintf("%s is the last owner of %s: make someone else an owner first, or allow it to have none", username, names))
		refusal.Errors = []FieldError{{Location: NoOwnerField, Message: fmt.Sprintf("%s is the last owner of %s, whose members only admins could then manage", username, names)}}
		return refusal
	}))
}
