package server

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/notify"
)

func (s *Server) webhookRoutes() {
	handle(s, route{ID: "get-webhook", Pattern: "GET /webhook", Rule: authz.Admins, Summary: "Show where expiries and failed operations are announced"}, s.getWebhook)
	handle(s, route{ID: "put-webhook", Pattern: "PUT /webhook", Rule: authz.Admins, Summary: "Set the webhook"}, s.putWebhook)
	handle(s, route{ID: "delete-webhook", Pattern: "DELETE /webhook", Rule: authz.Admins, Summary: "Remove the webhook"}, s.deleteWebhook)
}

// NewWebhook is the body that sets the webhook.
type NewWebhook struct {
	URL string `json:"url" maxLength:"2048"`
}

func (s *Server) getWebhook(ctx context.Context, _ *struct{}) (*answer[notify.Webhook], error) {
	return reply(s.Instances.Notifier.Webhook(ctx))
}

func (s *Server) putWebhook(ctx context.Context, in *struct{ Body NewWebhook }) (*answer[notify.Webhook], error) {
	return reply(s.Instances.Notifier.SetWebhook(ctx, in.Body.URL))
}

func (s *Server) deleteWebhook(ctx context.Context, _ *struct{}) (*struct{}, error) {
	return nil, s.Instances.Notifier.RemoveWebhook(ctx)
}
