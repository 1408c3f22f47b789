package server

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

func (s *Server) volumeRoutes() {
	const volumes = bindingPath + "/volumes"
	handle(s, route{ID: "list-volumes", Pattern: "GET " + volumes, Rule: authz.Viewers, Summary: "List a binding's PersistentVolumeClaims, in use and kept"}, s.listVolumes)
	handle(s, route{ID: "delete-volume", Pattern: "DELETE " + volumes + "/{volume}", Rule: authz.Deployers, Summary: "Delete a kept PersistentVolumeClaim, with its data"}, s.deleteVolume)
}

func (s *Server) listVolumes(ctx context.Context, in *struct {
	BindingPath
	instance.VolumeFilter
	db.Page
}) (*answer[db.List[instance.Volume]], error) {
	volumes, err := s.Instances.Inspector.Volumes(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return reply(volumes.List(ctx, in.VolumeFilter, in.Page))
}

func (s *Server) deleteVolume(ctx context.Context, in *struct {
	BindingPath
	Volume string `path:"volume"`
}) (*struct{}, error) {
	volumes, err := s.Instances.Inspector.Volumes(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return nil, volumes.Delete(ctx, in.Volume)
}
