package rehearse

import (
	"fmt"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/volume"
)

// ClaimRemoved is the code of the finding whose claims a deployment deletes.
const ClaimRemoved report.Code = "upgrade/claim-removed"

func (c *claims) describe(l loss) report.Finding {
	f := report.Finding{Code: ClaimRemoved, Severity: report.Warning, LosesData: true, Object: c.ref(l.cause), Claims: volume.Names(l.claims)}
	claims := volume.Describe(l.claims)
	switch l.how {
	case claimDropped:
		f.Message = fmt.Sprintf("%s is no longer in the release, so it is deleted with its data", claims)
		f.Help = "keep it in the release, or first annotate it with helm.sh/resource-policy=keep"
	case hookDeleted:
		f.Message = fmt.Sprintf("%s is a hook, so it is deleted with its data each time that it runs", claims)
		f.Fields = []string{"metadata.annotations[" + release.HookAnnotation + "]"}
		f.Help = "make it an ordinary object of the chart, or a hook for installs only"
	case ownerDropped:
		f.Message = fmt.Sprintf("%s is no longer in the release, and takes with it the data of %s", f.Object, claims)
		f.Help = fmt.Sprintf("keep %s in the release, under the same name", f.Object)
		if volume.Is(l.cause, volume.StatefulSet) {
			f.Help += ", or first deploy it with persistentVolumeClaimRetentionPolicy.whenDeleted: Retain"
		}
	case scaledDown:
		f.Message = fmt.Sprintf("scaling %s down deletes the data of %s", f.Object, claims)
		f.Fields = []string{"spec.replicas", "spec.persistentVolumeClaimRetentionPolicy.whenScaled"}
		f.Help = "keep the replicas, or set its persistentVolumeClaimRetentionPolicy.whenScaled to Retain"
	case unmounted:
		f.Code, f.Message = "upgrade/claim-unmounted", fmt.Sprintf("the release goes on without the data of %s, which %s mounts now", claims, f.Object)
		f.Notes = []string{"nothing is deleted, and the storage still counts against the quota"}
		f.Help = "keep the names and the values that mount it"
	}
	return f
}

// suggestDeleting are the codes whose help offers to delete the finding's object, whatever its kind.
var suggestDeleting = []report.Code{"upgrade/not-owned"}

var goesWith = map[string]string{
	"CustomResourceDefinition": "every object of its kind in the whole cluster",
	"Namespace":                "everything in it, volumes included",
	"PersistentVolume":         "its data, as a rule",
	"PersistentVolumeClaim":    "its data, as a rule",
	"Secret":                   "the passwords or the Helm revision that it holds",
	"StatefulSet":              "its claims and their data if its retention policy is Delete, unless you pass --cascade=orphan",
}

// withWhatGoes is a finding's help, with what else is lost if the user follows it by deleting.
func withWhatGoes(f report.Finding) string {
	if f.Object == nil || goesWith[f.Object.Kind] == "" || !slices.Contains(suggestDeleting, f.Code) {
		return f.Help
	}
	return fmt.Sprintf("%s; deleting a %s also deletes %s", f.Help, f.Object.Kind, goesWith[f.Object.Kind])
}
