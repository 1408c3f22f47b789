package instance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/db"
)

// announcement is the body that the webhook gets, at least once. It holds no more than a viewer sees.
type announcement struct {
	ID        string     `json:"id"`
	Event     string     `json:"event"`
	Time      time.Time  `json:"time"`
	Workspace string     `json:"workspace"`
	Instance  string     `json:"instance"`
	ExpiresAt *time.Time `json:"expiresAt,omitempty"`
	// Text is the field that Slack, Mattermost and Google Chat show.
	Text string `json:"text"`
}

func (announcement) Kind() string { return "announcement" }

// InsertOpts has River try again for about four hours.
func (announcement) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 10} }

func announcementOf(r record, event, what string) announcement {
	return announcement{
		ID: db.NewID(), Event: event, Time: db.Now(), Workspace: r.Workspace, Instance: r.Name, ExpiresAt: r.ExpiresAt,
		Text: fmt.Sprintf("Instance %s in workspace %s %s", r.Name, r.Workspace, what),
	}
}

func failure(r record, op *operation) announcement {
	return announcementOf(r, "operation.failed", fmt.Sprintf("failed to %s: %s", op.Kind, op.forViewer().Cause))
}

// announce belongs in the transaction that makes the announcement true.
func (s *Instances) announce(ctx context.Context, a announcement) error {
	if address, err := s.webhookURL(ctx); address == "" {
		return err
	}
	return s.enqueue(ctx, a)
}

var webhookClient = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s *Instances) deliver(ctx context.Context, a announcement) error {
	address, err := s.webhookURL(ctx)
	if address == "" {
		return err
	}
	err = post(ctx, address, a)
	// The address is often the webhook's only secret.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		s.Log.Warn("the webhook did not take an announcement", "event", a.Event, "error", err)
	}
	return err
}

func post(ctx context.Context, address string, a announcement) error {
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
