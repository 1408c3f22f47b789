package admit

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/line"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	defaultWait = 24 * time.Hour
	maxWait     = 30 * 24 * time.Hour
)

// pinned is what a later check of a waiting operation needs, besides its chart. Its JSON is a stored format.
type pinned struct {
	ValuesYAML string          `json:"valuesYaml,omitempty"`
	Values     instance.Values `json:"values,omitempty"`
	PresetYAML string          `json:"presetYaml,omitempty"`
	Lifetime   string          `json:"lifetime,omitempty"`
	Accept     []report.Code   `json:"accept,omitempty"`
	// Losses are those that the user was shown, and has accepted.
	Losses []string `json:"losses,omitempty"`
}

// allowWait lets a proposal wait in line if its request asks for that.
func (s *acceptor) allowWait(ctx context.Context, p *proposal, options instance.WaitOptions, request pinned) error {
	longest := defaultWait
	if options.WaitAtMost != "" {
		var err error
		if longest, err = time.ParseDuration(options.WaitAtMost); err != nil || longest < time.Second || longest > maxWait {
			return fault.Invalid.Fieldf("waitAtMost", "the longest wait is a time such as 90m or 72h, from 1 second to %s", wording.Duration(maxWait))
		}
	}
	if !options.WhenFree {
		return nil
	}
	p.waitAtMost, p.pinned = longest, request
	return s.Lines.Table.HasPlace(ctx, p.record.Workspace)
}

// waits is true if the proposal is to wait in line on this report.
func (p *proposal) waits(checked *report.Report) bool { return p.waitAtMost > 0 && checked.Wait != nil }

// refusalInLine is refusal, and also keeps an override from passing the line. Its pods would get the room first, even if they are pending.
func (p *proposal) refusalInLine(ctx context.Context, sub subject, result checked, flight *hold.InFlight) (*Refusal, error) {
	if refusal := p.refusal(sub, result.Report); refusal != nil || result.Report.Verdict != report.Fails || p.waits(result.Report) {
		return refusal, nil
	}
	if passes, err := result.PassesLine(ctx, result.line, flight); !passes || err != nil {
		return nil, err
	}
	return &Refusal{Name: p.record.Name, Report: result.Report, BehindInLine: true}, nil
}

// lossesOf names each thing that a report says is lost.
func lossesOf(checked *report.Report) (losses []string) {
	for _, finding := range checked.Findings {
		if !finding.LosesData {
			continue
		}
		what := string(finding.Code)
		if finding.Object != nil {
			what += " " + finding.Object.Kind + "/" + finding.Object.Name
		}
		losses = append(losses, what)
		for _, claim := range finding.Claims {
			losses = append(losses, fmt.Sprint(finding.Code, " ", claim))
		}
	}
	return losses
}

// join stores the operation at the end of its cluster's line. It takes no room, so nothing that has come since its check matters.
func (s *acceptor) join(ctx context.Context, p *proposal, want room.Want) (accepted instance.Instance, err error) {
	arrival := line.Arrival{Record: p.record, Operation: p.op, Want: want}
	if arrival.Token, err = s.Lines.Requesters.Token(ctx); err != nil {
		return accepted, err
	}
	checked := p.op.Content.Report
	p.pinned.Accept, p.pinned.Losses, checked.Wait.CommandLine = p.options.Accept, lossesOf(checked), ""
	p.op.State, p.op.GivesUpAt, p.expiry, arrival.Request = instance.Waiting, new(p.op.CreatedAt.Add(p.waitAtMost)), nil, p.pinned
	err = s.inTurn(ctx, p.record.Cluster, func(ctx context.Context) error {
		if err := s.storeArrival(ctx, &arrival, p); err != nil {
			return err
		}
		if accepted, err = s.Views.Get(ctx, p.record.Ref()); err != nil {
			return err
		}
		accepted.Stand(checked.Wait, *p.op.GivesUpAt)
		s.Health.Fill(ctx, &accepted.InstanceSummary)
		p.note(ctx)
		audit.Note(ctx, "waitsUntil", p.op.GivesUpAt.Format(time.RFC3339))
		return s.keys.remember(ctx, p.key, accepted)
	})
	return accepted, err
}

func (s *acceptor) storeArrival(ctx context.Context, arrival *line.Arrival, p *proposal) error {
	if err := s.Lines.Table.HasPlace(ctx, p.record.Workspace); err != nil {
		return err
	}
	if err := s.Instances.Await(ctx, &arrival.Record, p.op); err != nil {
		return err
	}
	if err := s.Operations.Insert(ctx, p.op, p.origins, &p.input); err != nil {
		return err
	}
	return s.Lines.Table.Join(ctx, *arrival)
}
