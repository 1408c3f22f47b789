package notify

import (
	"context"
	"net/url"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

const webhookLabel = "webhook"

// Webhook is where expiries and failed operations are announced.
type Webhook struct {
	Host string `json:"host" doc:"Empty if there is no webhook. The rest of its URL is a secret, and is never shown"`
}

// Webhook describes the webhook.
func (s *Notifier) Webhook(ctx context.Context) (Webhook, error) {
	address, err := s.webhookURL(ctx)
	return Webhook{Host: hostOf(address)}, err
}

func hostOf(address string) string {
	parsed, _ := url.Parse(address) // It was parsed before it was stored.
	return parsed.Host
}

// SetWebhook replaces the webhook.
func (s *Notifier) SetWebhook(ctx context.Context, address string) (Webhook, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return Webhook{}, fault.Invalid.Fieldf("url", "a webhook's URL begins with https:// or http:// and a host")
	}
	err = s.replaceWebhook(ctx, address, `INSERT INTO webhook (id, url_sealed) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET url_sealed = excluded.url_sealed`,
		s.keys.Seal(webhookLabel, []byte(address)))
	return Webhook{Host: parsed.Host}, err
}

// RemoveWebhook ends the announcements.
func (s *Notifier) RemoveWebhook(ctx context.Context) error {
	return s.replaceWebhook(ctx, "", `DELETE FROM webhook`)
}

// replaceWebhook runs the statement that stores address, and audits no more of it than its host.
func (s *Notifier) replaceWebhook(ctx context.Context, address, statement string, args ...any) error {
	return s.db.Locked(ctx, webhookLabel, func(ctx context.Context) error {
		before, err := s.webhookURL(ctx)
		if err != nil {
			return err
		}
		var diff audit.Diff
		if diff.Text("host", hostOf(before), hostOf(address)); len(diff) == 0 {
			diff.Secret("url", "", before, address)
		}
		diff.Note(ctx)
		_, err = s.db.Exec(ctx, statement, args...)
		return err
	})
}

func (s *Notifier) webhookURL(ctx context.Context) (string, error) {
	var sealed []byte
	if err := s.db.Row(ctx, `SELECT url_sealed FROM webhook`).Scan(&sealed); db.IsMissing(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	address, err := s.keys.Open(webhookLabel, sealed)
	return string(address), err
}
