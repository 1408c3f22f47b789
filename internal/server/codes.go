package server

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
)

func (s *Server) codeRoutes() {
	handle(s, route{ID: "explain-code", Pattern: "GET /codes", Rule: authz.Anyone, Summary: "Explain a finding's code"}, s.explainCode)
}

// Explanation is the manual's page on a finding's code.
type Explanation struct {
	Code    report.Code `json:"code"`
	Summary string      `json:"summary"`
	Detail  string      `json:"detail" doc:"Markdown"`
}

func (s *Server) explainCode(_ context.Context, in *struct {
	Code report.Code `query:"code" required:"true" maxLength:"100" example:"quota/exceeded"`
}) (*answer[Explanation], error) {
	page, ok := report.Explain(in.Code)
	if !ok {
		return nil, fault.NotFound.Errorf("there is no finding code %q", in.Code)
	}
	return reply(Explanation{Code: in.Code, Summary: page.Summary, Detail: page.Detail}, nil)
}
