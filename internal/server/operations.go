package server

import (
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

const (
	// maxDeployBody leaves room for values at their own limit, escaped as JSON.
	maxDeployBody = 8 << 20
	// maxCheckBody adds a chart archive in base64.
	maxCheckBody = 40 << 20
)

func (s *Server) operationRoutes() {
	const accepted = http.StatusAccepted
	handle(s, route{ID: "check", Pattern: "POST /workspaces/{workspace}/checks", Rule: authz.Deployers, MaxBody: maxCheckBody, ReadOnly: true, Summary: "Tell whether an install or an upgrade would run"}, s.check)
	handle(s, route{ID: "install", Pattern: "POST /workspaces/{workspace}/instances", Rule: authz.Deployers, MaxBody: maxDeployBody, Status: accepted, Cancellable: true, Summary: "Check a chart and install it"}, s.install)
	handle(s, route{ID: "upgrade", Pattern: "PUT " + instancePath, Rule: authz.Deployers, MaxBody: maxDeployBody, Status: accepted, Cancellable: true, Summary: "Check an upgrade and apply it"}, s.upgrade)
	handle(s, route{ID: "rollback", Pattern: "POST " + instancePath + "/rollback", Rule: authz.Deployers, Status: accepted, Cancellable: true, Summary: "Check an earlier revision and go back to it"}, s.rollback)
	handle(s, route{ID: "preview-rollback", Pattern: "POST " + instancePath + "/rollback/preview", Rule: authz.Deployers, ReadOnly: true, Summary: "Tell whether a rollback would run, and what it would change"}, s.previewRollback)
	handle(s, route{ID: "uninstall", Pattern: "DELETE " + instancePath, Rule: authz.Deployers, Status: accepted, Summary: "Uninstall an instance, cancelling its running operation. Its volumes are kept"}, s.uninstall)
	handle(s, route{ID: "stop", Pattern: "POST " + instancePath + "/stop", Rule: authz.Deployers, Status: accepted, Summary: "Free an instance's CPUs and GPUs and keep its data"}, s.stop)
	handle(s, route{ID: "resume", Pattern: "POST " + instancePath + "/resume", Rule: authz.Deployers, Status: accepted, Cancellable: true, Summary: "Check a stopped instance and start it again"}, s.resume)
	handle(s, route{ID: "cancel", Pattern: "POST " + instancePath + "/cancel", Rule: authz.Deployers, Status: accepted, Summary: "Give up the operation that runs or waits in line; what it applied stays"}, s.cancel)
	handle(s, route{ID: "extend", Pattern: "POST " + instancePath + "/extend", Rule: authz.Deployers, Summary: "Set when an instance expires"}, s.extend)
	handle(s, route{ID: "adopt", Pattern: "POST " + instancePath + "/adopt", Rule: authz.Owners, Status: http.StatusCreated, Summary: "Make an instance of a Helm release that is already in a binding"}, s.adopt)
	handle(s, route{ID: "take-over", Pattern: "POST " + instancePath + "/take-over", Rule: authz.Owners, Summary: "Mark as failed a revision that a killed Helm program has left unfinished"}, s.takeOver)
	handle(s, route{ID: "forget", Pattern: "POST " + instancePath + "/forget", Rule: authz.Owners, Summary: "Remove an instance from Berth and leave the cluster as it is"}, s.forget)
}

// Repeatable is embedded in the input of each route that starts an operation, or adopts a release.
type Repeatable struct {
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"A request that repeats this key within a day gets the first one's answer, and does nothing"`
}

type instanceAnswer = answer[instance.Instance]

func (s *Server) check(ctx context.Context, in *struct {
	WorkspacePath
	Body instance.CheckRequest
}) (*answer[*report.Report], error) {
	return reply(s.Instances.Checker.Check(ctx, in.Workspace, in.Body))
}

func (s *Server) install(ctx context.Context, in *struct {
	WorkspacePath
	Repeatable
	Body instance.DeployRequest
}) (*instanceAnswer, error) {
	return reply(s.Instances.Deployments.Install(ctx, in.Workspace, in.Key, in.Body))
}

func (s *Server) upgrade(ctx context.Context, in *struct {
	instance.Ref
	Repeatable
	Body instance.DeployRequest
}) (*instanceAnswer, error) {
	return reply(s.Instances.Deployments.Upgrade(ctx, in.Ref, in.Key, in.Body))
}

func (s *Server) rollback(ctx context.Context, in *struct {
	instance.Ref
	Repeatable
	Body *instance.RollbackRequest
}) (*instanceAnswer, error) {
	return reply(s.Instances.Deployments.Rollback(ctx, in.Ref, in.Key, orZero(in.Body)))
}

func (s *Server) previewRollback(ctx context.Context, in *struct {
	instance.Ref
	Body *instance.RollbackRequest
}) (*answer[*report.Report], error) {
	return reply(s.Instances.Deployments.PreviewRollback(ctx, in.Ref, orZero(in.Body)))
}

func (s *Server) uninstall(ctx context.Context, in *struct {
	instance.Ref
	Repeatable
	instance.UninstallOptions
}) (*instanceAnswer, error) {
	return reply(s.Instances.Removals.Uninstall(ctx, in.Ref, in.Key, in.UninstallOptions))
}

func (s *Server) stop(ctx context.Context, in *struct {
	instance.Ref
	Repeatable
}) (*instanceAnswer, error) {
	return reply(s.Instances.Stops.Stop(ctx, in.Ref, in.Key))
}

func (s *Server) resume(ctx context.Context, in *struct {
	instance.Ref
	Repeatable
	Body *instance.ResumeRequest
}) (*instanceAnswer, error) {
	return reply(s.Instances.Stops.Resume(ctx, in.Ref, in.Key, orZero(in.Body)))
}

func (s *Server) cancel(ctx context.Context, ref *instance.Ref) (*instanceAnswer, error) {
	return reply(s.Instances.Removals.Cancel(ctx, *ref))
}

// Extension is the body that moves an instance's expiry.
type Extension struct {
	Lifetime  string `json:"lifetime" example:"72h" doc:"Counted from now, within the workspace's maximum. 0 is for ever, where there is no maximum"`
	OnlyLater bool   `json:"onlyLater,omitempty" doc:"Refuse if the instance has an end, and this one is sooner"`
}

func (s *Server) extend(ctx context.Context, in *struct {
	instance.Ref
	Body Extension
}) (*instanceAnswer, error) {
	return reply(s.Instances.Expiry.Extend(ctx, in.Ref, in.Body.Lifetime, in.Body.OnlyLater))
}

func (s *Server) adopt(ctx context.Context, in *struct {
	instance.Ref
	Repeatable
	Body *instance.AdoptRequest
}) (*instanceAnswer, error) {
	return reply(s.Instances.Deployments.Adopt(ctx, in.Ref, in.Key, orZero(in.Body)))
}

func (s *Server) takeOver(ctx context.Context, in *struct {
	instance.Ref
	Body *instance.TakeOverRequest
}) (*instanceAnswer, error) {
	return reply(s.Instances.Helm.TakeOver(ctx, in.Ref, orZero(in.Body)))
}

func (s *Server) forget(ctx context.Context, ref *instance.Ref) (*struct{}, error) {
	return nil, s.Instances.Records.Forget(ctx, *ref)
}

// orZero reads a body that may be left out.
func orZero[T any](body *T) (value T) {
	if body != nil {
		value = *body
	}
	return value
}
