package apiserver

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// explainConflicts makes one cause for each other manager, unless the snapshot leaves the conflict in doubt.
func (r *request) explainConflicts(err error, live *entry) {
	switch {
	case len(live.meta().GetManagedFields()) == 0 && live.applied == nil:
		if live.inSnapshot {
			r.skip(cause.FieldConflicts, cause.NoManagedFields)
		}
		return
	case snapshot.Redacted(live.unstructured()):
		r.skip(cause.FieldConflicts, cause.SecretDataRedacted)
		return
	}
	byManager := map[string][]string{}
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		for _, conflict := range status.Status().Details.Causes {
			byManager[managerIn(conflict)] = append(byManager[managerIn(conflict)], indexedPath(r.manifest.Object, conflict.Field))
		}
	}
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		rule, fields := cause.FieldConflict{Manager: manager, Live: map[string]string{}}, slices.Sorted(slices.Values(byManager[manager]))
		for _, path := range fields {
			mayBePassword := strings.Contains(path, ".env[") || strings.Contains(path, ".httpHeaders")
			if now := valueAt(live.unstructured().Object, path); now != nil && !mayBePassword {
				rule.Live[path] = r.show(now)
			}
		}
		r.add(cause.Cause{Rule: rule, Fields: fields, Container: containerAt(r.manifest, fields[0])})
	}
}

func managerIn(conflict metav1.StatusCause) string {
	text := strings.TrimPrefix(conflict.Message, "conflict with ")
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		return strings.Trim(quoted, `"`)
	}
	return text
}
