package operator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// SetPodDefaults fills in what the operators' definitions default in a pod template, which may be nil. An update that is
// rehearsed without its definition lacks these, and would pass for a change.
func SetPodDefaults(template *corev1.PodTemplateSpec) {
	if template == nil {
		return
	}
	for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		for i, port := range container.Ports {
			container.Ports[i].Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		}
		for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
			if probe != nil && probe.GRPC != nil {
				probe.GRPC.Service = cmp.Or(probe.GRPC.Service, new(""))
			}
		}
		SetEnvDefaults(container.Env)
	}
	for _, volume := range template.Spec.Volumes {
		setVolumeDefaults(volume.VolumeSource)
	}
}

// SetEnvDefaults does the same for variables.
func SetEnvDefaults(env []corev1.EnvVar) {
	for _, variable := range env {
		if from := variable.ValueFrom; from != nil && from.FileKeyRef != nil {
			from.FileKeyRef.Optional = cmp.Or(from.FileKeyRef.Optional, new(false))
		}
	}
}

// SetServiceDefaults does the same for a Service, which may be nil.
func SetServiceDefaults(service *corev1.Service) {
	if service == nil {
		return
	}
	for i, port := range service.Spec.Ports {
		service.Spec.Ports[i].Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
	}
}

func setVolumeDefaults(source corev1.VolumeSource) {
	if disk := source.AzureDisk; disk != nil {
		disk.FSType, disk.ReadOnly = cmp.Or(disk.FSType, new("ext4")), cmp.Or(disk.ReadOnly, new(false))
	}
	if disk := source.ISCSI; disk != nil {
		disk.ISCSIInterface = cmp.Or(disk.ISCSIInterface, "default")
	}
	if disk := source.RBD; disk != nil {
		disk.RBDPool, disk.RadosUser, disk.Keyring = cmp.Or(disk.RBDPool, "rbd"), cmp.Or(disk.RadosUser, "admin"), cmp.Or(disk.Keyring, "/etc/ceph/keyring")
	}
	if disk := source.ScaleIO; disk != nil {
		disk.FSType, disk.StorageMode = cmp.Or(disk.FSType, "xfs"), cmp.Or(disk.StorageMode, "ThinProvisioned")
	}
}
