package instance

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
)

// Instances holds every workspace's instances.
type Instances struct{}

// Place is where an instance runs, with the tenant's short-lived credentials for it.
type Place struct {
	Cluster, Namespace string
	Config             *rest.Config
}

var errNotYet = fault.Unavailable.Errorf("instances are not available yet")

func (s *Instances) Locate(context.Context, string, string) (Place, error)   { return Place{}, errNotYet }
func (s *Instances) Names(context.Context, string, string) ([]string, error) { return nil, nil }
func (s *Instances) RemoveAll(context.Context, string, string, string) error { return nil }
func (s *Instances) Check(context.Context, string, CheckRequest) (*report.Report, error) {
	return nil, errNotYet
}
func (s *Instances) List(context.Context, string, Filter, db.Page) (db.List[InstanceSummary], error) {
	return db.List[InstanceSummary]{}, errNotYet
}
func (s *Instances) Get(context.Context, Ref) (Instance, error) { return Instance{}, errNotYet }
func (s *Instances) Install(context.Context, string, string, DeployRequest) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) Upgrade(context.Context, Ref, string, DeployRequest) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) Rollback(context.Context, Ref, string, RollbackRequest) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) Uninstall(context.Context, Ref, string) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) Forget(context.Context, Ref) error { return errNotYet }
func (s *Instances) Stop(context.Context, Ref, string) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) Resume(context.Context, Ref, string, Options) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) Cancel(context.Context, Ref) (Instance, error) { return Instance{}, errNotYet }
func (s *Instances) Extend(context.Context, Ref, string) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) Adopt(context.Context, Ref, AdoptRequest) (Instance, error) {
	return Instance{}, errNotYet
}
func (s *Instances) History(context.Context, Ref, db.Page) (db.List[Revision], error) {
	return db.List[Revision]{}, errNotYet
}
func (s *Instances) Origins(context.Context, Ref) ([]EffectiveValue, error)  { return nil, errNotYet }
func (s *Instances) Shares(context.Context, string, string) ([]Share, error) { return nil, errNotYet }
