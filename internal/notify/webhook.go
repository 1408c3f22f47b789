// Package notify posts what happens to instances to the admin's webhook.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/secret"
)

// Notifier holds the webhook, and delivers to it.
type Notifier struct {
	db   *db.DB
	keys *secret.Keyring
	jobs *jobs.Queue
	log  *slog.Logger
}

// New registers the job that delivers.
func New(d *db.DB, keys *secret.Keyring, queue *jobs.Queue, log *slog.Logger) *Notifier {
	s := &Notifier{db: d, keys: keys, jobs: queue, log: log}
	jobs.Handle(queue, s.deliver)
	return s
}

// Announce belongs in the transaction that makes the announcement true. what ends a sentence that begins with the instance.
func (s *Notifier) Announce(ctx context.Context, r instance.Record, event, what string) error {
	if address, err := s.webhookURL(ctx); address == "" {
		return err
	}
	var stopsAt *time.Time
	if r.GPUs != nil {
		stopsAt = r.GPUs.StopsAt
	}
	_, err := s.jobs.Enqueue(ctx, announcement{
		ID: db.NewID(), Event: event, Time: db.Now(), Workspace: r.Workspace, Instance: r.Name, ExpiresAt: r.ExpiresAt, StopsAt: stopsAt,
		Text: fmt.Sprintf("Instance %s in workspace %s %s", r.Name, r.Workspace, what),
	}, nil)
	return err
}

// announcement is the body that the webhook gets, at least once. It holds no more than a viewer sees.
type announcement struct {
	ID        string     `json:"id"`
	Event     string     `json:"event"`
	Time      time.Time  `json:"time"`
	Workspace string     `json:"workspace"`
	Instance  string     `json:"instance"`
	ExpiresAt *time.Time `json:"expiresAt,omitempty"`
	StopsAt   *time.Time `json:"stopsAt,omitempty"`
	// Text is the field that Slack, Mattermost and Google Chat show.
	Text string `json:"text"`
}

func (announcement) Kind() string { return "announcement" }

// InsertOpts has River try again for about four hours.
func (announcement) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 10} }

var webhookClient = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s *Notifier) deliver(ctx context.Context, a announcement) error {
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
		s.log.Warn("the webhook did not take an announcement", "event", a.Event, "error", err)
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
