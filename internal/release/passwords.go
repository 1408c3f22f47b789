package release

import (
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/volume"
)

// keepPasswords spares the Secrets with generated passwords that would go although the data stays. Only the last revision
// that ran, and those that failed since, have objects on the cluster.
func (c *claims) keepPasswords(upcoming kube.ResourceList, ownsData bool) error {
	c.passwords = sets.New[string]()
	for _, revision := range slices.Backward(c.before) {
		objects, deployed := c.build(revision.Manifest), revision.Info.Status == common.StatusDeployed
		// The check has asked about a password that an upgrade takes from data which stays mounted.
		if ownsData && (c.Verb == Uninstall || !deployed) || c.leavesData(objects, upcoming) {
			if err := c.keepGenerated(objects.Difference(upcoming), volume.GivenIn(revision.Config, helmhistory.ChartDefaults(revision))); err != nil {
				return err
			}
		}
		if deployed {
			break
		}
	}
	return nil
}

// leavesData reports whether a claim that stays, whoever made it, is mounted by the old objects and not by the new.
func (c *claims) leavesData(old, upcoming kube.ResourceList) bool {
	before, after := workloadsOf(old), workloadsOf(upcoming)
	for claim := range c.withData {
		mounts := func(w volume.Workload) bool { return w.Mounts(claim) }
		if !c.mayDelete(claim) && slices.ContainsFunc(before, mounts) && !slices.ContainsFunc(after, mounts) {
			return true
		}
	}
	return false
}

func (c *claims) keepGenerated(leaving kube.ResourceList, given volume.Given) error {
	for _, info := range leaving {
		if c.passwords.Has(info.Name) || len(given.Generated(volume.SecretData(info.Object.(*unstructured.Unstructured)))) == 0 {
			continue
		}
		if err := c.keepPassword(info.Name); err != nil {
			return fmt.Errorf("keep the password in Secret %s: %w", info.Name, err)
		}
	}
	return nil
}

func (c *claims) keepPassword(name string) error {
	secrets := c.Client.Resource(volume.SecretResource).Namespace(c.Namespace)
	live, err := secrets.Get(c.ctx, name, metav1.GetOptions{})
	if err != nil || volume.Origin(live) != c.Name {
		return unlessGone(err)
	}
	c.passwords.Insert(name)
	return edited(c.ctx, secrets, live, func(secret *unstructured.Unstructured) {
		_ = set(secret, c.Name, "metadata", "labels", volume.KeptForLabel) // The API server stores labels as a map.
	})
}
