package server

import (
	"bytes"
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/usage"
)

func (s *Server) usageRoutes() {
	handle(s, route{ID: "list-usage", Pattern: "GET /usage", Rule: authz.SignedIn, Summary: "List your workspaces' CPU-hours, GPU-hours and cost by day"}, s.listUsage)
	handle(s, route{ID: "download-usage", Pattern: "GET /usage.csv", Rule: authz.SignedIn, Summary: "Download the same figures for a spreadsheet"}, s.downloadUsage)
}

func (s *Server) listUsage(ctx context.Context, in *struct {
	usage.Period
	db.Page
}) (*answer[db.List[usage.DailyUse]], error) {
	return reply(s.Usage.Read(ctx, authz.CallerOf(ctx), in.Period, in.Page))
}

type csvFile struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte `contentType:"text/csv"`
}

func (s *Server) downloadUsage(ctx context.Context, period *usage.Period) (*csvFile, error) {
	var file bytes.Buffer
	err := s.Usage.Download(ctx, &file, authz.CallerOf(ctx), *period)
	return &csvFile{"text/csv; charset=utf-8", `attachment; filename="berth-usage.csv"`, file.Bytes()}, err
}

func (i *Instances) deployers(ctx context.Context, cluster string) (map[usage.Release]string, error) {
	all, err := i.Records.Deployers(ctx, cluster)
	byRelease := make(map[usage.Release]string, len(all))
	for _, d := range all {
		byRelease[usage.Release{Namespace: d.Namespace, Name: d.Instance}] = d.Actor
	}
	return byRelease, err
}
