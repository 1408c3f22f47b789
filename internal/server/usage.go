package server

import (
	"bytes"
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/usage"
)

func (s *Server) usageRoutes() {
	handle(s, route{ID: "list-usage", Pattern: "GET /usage", Rule: authz.SignedIn, Summary: "List your workspaces' CPU-hours and GPU-hours by day"}, s.listUsage)
	handle(s, route{ID: "download-usage", Pattern: "GET /usage.csv", Rule: authz.SignedIn, Summary: "Download the same figures for a spreadsheet"}, s.downloadUsage)
}

func (s *Server) listUsage(ctx context.Context, period *usage.Period) (*answer[db.List[usage.DailyUse]], error) {
	figures, err := s.Usage.Read(ctx, authz.CallerOf(ctx), *period)
	return reply(db.List[usage.DailyUse]{Items: figures}, err)
}

type csvFile struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte `contentType:"text/csv"`
}

func (s *Server) downloadUsage(ctx context.Context, period *usage.Period) (*csvFile, error) {
	figures, err := s.Usage.Read(ctx, authz.CallerOf(ctx), *period)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = usage.WriteCSV(&file, figures)
	return &csvFile{"text/csv; charset=utf-8", `attachment; filename="berth-usage.csv"`, file.Bytes()}, err
}
