package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/volume"
)

// Volumes reads and deletes the claims of one binding, with the tenant's token.
type Volumes struct {
	place  access.Place
	reader volume.Reader
	found  volume.Namespace
	// releases have a record in the namespace.
	releases map[string]helmhistory.History
	// busy are those that an operation may be about to change.
	busy sets.Set[string]
}

// Volumes reads a binding's claims from its cluster.
func (s *Inspector) Volumes(ctx context.Context, workspace, clusterName string) (_ *Volumes, err error) {
	v := &Volumes{}
	if v.place, err = s.Access.Locate(ctx, workspace, clusterName, access.TokenLifetime); err != nil {
		return nil, err
	}
	busy, err := db.All(ctx, s.DB, db.Column[string], `SELECT name FROM instances WHERE workspace = $1 AND cluster = $2 AND status NOT IN ($3, $4, $5, $6)`,
		workspace, clusterName, instance.Deployed, instance.Failed, instance.Stopped, instance.Uninstalled)
	if v.busy = sets.New(busy...); err != nil {
		return nil, err
	}
	clients, err := v.place.Clients()
	if err != nil {
		return nil, err
	}
	v.reader = volume.Reader{Client: clients.Dynamic, Mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(clients.Discovery())), Namespace: v.place.Namespace}
	if v.found, err = v.reader.Read(ctx); err != nil {
		return nil, cluster.Failure(clusterName, err)
	}
	v.releases, err = v.place.Releases(ctx, "")
	return v, err
}

// List returns a page of them, by name.
func (v *Volumes) List(ctx context.Context, filter instance.VolumeFilter, page db.Page) (_ db.List[instance.Volume], err error) {
	var foretold uninstall
	if name := filter.Uninstalling; name != "" {
		if foretold, err = foretellUninstall(ctx, v.found, access.HelmRecords{Place: v.place, History: v.releases[name]}, name); err != nil {
			return db.List[instance.Volume]{}, err
		}
	}
	listed := []instance.Volume{}
	for _, claim := range v.found.Claims {
		one := v.describe(claim)
		if filter.Uninstalling != "" {
			if one.Fate = foretold.fate(claim); one.Fate == "" {
				continue
			}
		}
		if one.Name > page.After && cmp.Or(filter.Instance, one.Instance) == one.Instance && cmp.Or(filter.State, one.State) == one.State {
			listed = append(listed, one)
		}
	}
	return db.Cut(page, listed, func(one instance.Volume) string { return one.Name }), nil
}

func (v *Volumes) describe(claim *unstructured.Unstructured) instance.Volume {
	described := instance.Volume{
		Name: claim.GetName(), Size: volume.Size(claim), State: instance.VolumeInUse, CreatedAt: claim.GetCreationTimestamp().Time,
		Instance: cmp.Or(v.found.ReleaseOfClaim(claim), claim.GetLabels()["app.kubernetes.io/instance"]),
	}
	described.StorageClass, _, _ = unstructured.NestedString(claim.Object, "spec", "storageClassName")
	switch described.UsedBy = v.userOf(claim, described.Instance); {
	case claim.GetDeletionTimestamp() != nil:
		described.State = instance.VolumeDeleting
	case described.UsedBy == "":
		described.State, described.Chart = instance.VolumeKept, claim.GetAnnotations()[volume.ChartAnnotation]
		if when, err := time.Parse(time.RFC3339, claim.GetAnnotations()[volume.KeptAnnotation]); err == nil {
			described.KeptAt = &when
		}
	}
	return described
}

// userOf names what would miss the claim, or gives "".
func (v *Volumes) userOf(claim *unstructured.Unstructured, release string) string {
	if user, used := v.found.User(claim.GetName()); used {
		return user.GetKind() + " " + user.GetName()
	}
	letGo := claim.GetAnnotations()[volume.KeptAnnotation] != ""
	if set, made := v.found.Maker(claim.GetName()); made && !letGo {
		return "StatefulSet " + set.GetName()
	}
	if owners := v.found.Owners(claim); len(owners) > 0 {
		return owners[0].GetKind() + " " + owners[0].GetName()
	}
	// A release may hold a claim that no pod mounts, and after a failure it may go back to one.
	if v.busy.Has(release) || v.releases[release] != nil && !letGo && volume.Origin(claim) != "" {
		return "release " + release
	}
	return ""
}

// Delete deletes a kept claim with its data. With the last of a release that is gone go the passwords that were kept for it.
func (v *Volumes) Delete(ctx context.Context, name string) error {
	i := slices.IndexFunc(v.found.Claims, func(claim *unstructured.Unstructured) bool { return claim.GetName() == name })
	if i < 0 {
		return fault.NotFound.Errorf("namespace %s has no volume %q", v.place.Namespace, name)
	}
	claim := v.found.Claims[i]
	described := v.describe(claim)
	if described.UsedBy != "" {
		return fault.Conflict.Errorf("volume %s is in use by %s: take it out of that first, or uninstall its instance", name, described.UsedBy)
	}
	if pod, held := v.found.Leftover(name); held {
		return fault.Conflict.Errorf("pod %s has finished but still holds volume %s: delete that pod first", pod.GetName(), name)
	}
	audit.Note(ctx, "size", described.Size)
	audit.Note(ctx, "instance", described.Instance)
	err := v.reader.Client.Resource(volume.ClaimResource).Namespace(v.place.Namespace).Delete(ctx, name, *metav1.NewRVDeletionPrecondition(claim.GetResourceVersion()))
	if apierrors.IsConflict(err) {
		return fault.Conflict.Errorf("volume %s has just been changed: look at it and try again", name)
	}
	remains := func(other *unstructured.Unstructured) bool {
		return other != claim && other.GetDeletionTimestamp() == nil && v.found.ReleaseOfClaim(other) == described.Instance
	}
	if err == nil && volume.Origin(claim) != "" && v.releases[described.Instance] == nil && !slices.ContainsFunc(v.found.Claims, remains) {
		err = v.reader.DeletePasswords(ctx, described.Instance)
	}
	return cluster.Failure(v.place.Cluster, err)
}
