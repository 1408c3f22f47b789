package instance

import (
	"time"
)

// Volume is a PersistentVolumeClaim in a binding's namespace.
type Volume struct {
	Name         string     `json:"name"`
	Size         string     `json:"size"`
	StorageClass string     `json:"storageClass,omitempty"`
	State        string     `json:"state" enum:"in-use,kept,deleting" doc:"Only a kept volume, which nothing uses, can be deleted"`
	UsedBy       string     `json:"usedBy,omitempty" example:"StatefulSet db"`
	Instance     string     `json:"instance,omitempty" doc:"The release that it came from. One of that name finds it again"`
	Chart        string     `json:"chart,omitempty" doc:"That release's chart and version when it let go of the volume"`
	KeptAt       *time.Time `json:"keptAt,omitempty" doc:"When that was"`
	CreatedAt    time.Time  `json:"createdAt"`
	Fate         string     `json:"fate,omitempty" enum:"kept,deleted,shared" doc:"Set with the filter uninstalling. A kept volume stays unless the uninstall deletes volumes, a deleted one was never bound, and a shared one stays either way"`
}

// The states of a Volume.
const (
	VolumeInUse    = "in-use"
	VolumeKept     = "kept"
	VolumeDeleting = "deleting"
)

// The fates of a Volume in an uninstall.
const (
	FateKept    = "kept"
	FateDeleted = "deleted"
	FateShared  = "shared"
)

// VolumeFilter narrows a list of volumes. An empty field matches everything.
type VolumeFilter struct {
	Instance     string `query:"instance" doc:"Only those that came from this release"`
	Uninstalling string `query:"uninstalling" doc:"Only those that this release has or mounts, each with its fate if the release is uninstalled"`
	State        string `query:"state" enum:"in-use,kept,deleting"`
}
