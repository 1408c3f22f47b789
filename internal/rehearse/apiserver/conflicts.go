package apiserver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// explainConflicts makes one finding for each other manager, unless the snapshot leaves the conflict in doubt.
func (r *request) explainConflicts(err error, live *entry) {
	switch {
	case len(live.meta().GetManagedFields()) == 0 && live.applied == nil:
		if live.inSnapshot {
			r.Skip("field conflicts on "+r.subject.String(), "the snapshot has no managedFields; write it with berth snapshot, or kubectl get --show-managed-fields")
		}
		return
	case snapshot.Redacted(live.unstructured()):
		r.Skip("field conflicts on "+r.subject.String(), "the snapshot holds no Secret data")
		return
	}
	byManager := map[string][]string{}
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		for _, cause := range status.Status().Details.Causes {
			byManager[managerIn(cause)] = append(byManager[managerIn(cause)], indexedPath(r.manifest.Object, cause.Field))
		}
	}
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		fields := byManager[manager]
		slices.Sort(fields)
		f := report.Finding{
			Code: "upgrade/field-conflict", Fields: fields, Container: containerAt(r.manifest, fields[0]),
			Message: fmt.Sprintf("%s changes %s, which %s has set", r.subject, clip(strings.Join(fields, ", ")), manager),
			Help:    "pass --force-conflicts to overwrite it, or set the value that it has now",
		}
		for _, path := range fields {
			if strings.Contains(path, ".env[") || strings.Contains(path, ".httpHeaders") {
				continue // It may be a password.
			}
			if now := valueAt(live.unstructured().Object, path); now != nil && r.show(now) != "" {
				f.Notes = append(f.Notes, fmt.Sprintf("%s is %s in the cluster", path, r.show(now)))
			}
		}
		r.add(f)
	}
}

func managerIn(cause metav1.StatusCause) string {
	text := strings.TrimPrefix(cause.Message, "conflict with ")
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		return strings.Trim(quoted, `"`)
	}
	return text
}
