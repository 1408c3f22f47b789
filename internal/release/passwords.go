package release

import (
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/volume"
)

// keepPasswords spares the Secrets with generated passwords that would go although the data stays: in an uninstall
// all, and otherwise those that came with a failed revision. The check has asked about any other.
func (c *claims) keepPasswords(next *v1.Release) error {
	c.passwords = sets.New[string]()
	var leaving []*v1.Release
	var staying kube.ResourceList
	for _, revision := range slices.Backward(c.before) {
		deployed := revision.Info.Status == common.StatusDeployed
		if deployed && next != nil && len(leaving) > 0 {
			staying = c.build(revision.Manifest)
		} else if !deployed || next == nil {
			leaving = append(leaving, revision)
		}
		if deployed {
			break
		}
	}
	if next != nil && len(leaving) > 0 {
		staying = append(staying, c.build(next.Manifest)...)
	}
	for _, revision := range leaving {
		given := volume.GivenIn(revision.Config, defaultsOf(revision))
		for _, info := range c.build(revision.Manifest).Difference(staying) {
			secret := info.Object.(*unstructured.Unstructured)
			if c.passwords.Has(info.Name) || len(given.Generated(volume.SecretData(secret))) == 0 {
				continue
			}
			if err := c.keepPassword(info.Name); err != nil {
				return fmt.Errorf("keep the password in Secret %s: %w", info.Name, err)
			}
		}
	}
	return nil
}

func (c *claims) keepPassword(name string) error {
	secrets := c.Client.Resource(volume.SecretResource).Namespace(c.Reader.Namespace)
	live, err := secrets.Get(c.ctx, name, metav1.GetOptions{})
	if err != nil || volume.Origin(live) != c.Name {
		return unlessGone(err)
	}
	c.passwords.Insert(name)
	return edited(c.ctx, secrets, live, func(secret *unstructured.Unstructured) {
		_ = set(secret, c.Name, "metadata", "labels", volume.KeptForLabel) // The API server stores labels as a map.
	})
}

func defaultsOf(revision *v1.Release) map[string]any {
	if revision.Chart == nil {
		return nil
	}
	return revision.Chart.Values
}
