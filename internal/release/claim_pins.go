package release

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
)

// pin is guard for a change of the workloads alone.
func (c *claims) pin() error {
	found, err := c.Read(c.ctx)
	if err != nil {
		return fmt.Errorf("list the namespace's volumes: %w", err)
	}
	for _, claim := range c.ownAmong(found, c.before...) {
		if refusal := c.protect(claim, found.Workloads); refusal != nil {
			err = errors.Join(err, fmt.Errorf("protect the data of PersistentVolumeClaim %s: %w", claim.GetName(), refusal))
		}
	}
	return err
}

// endangers is true of an object whose claims may go with its pods, unless they are pinned. A StatefulSet is told to retain them.
func (c *claims) endangers(object *unstructured.Unstructured) bool {
	kind := c.kinds.Of(object)
	return kind != nil && kind.Custom()
}

// unpinWarning follows a stop or a resume, neither of which deletes a claim. It says what went wrong, if anything did.
func (c *claims) unpinWarning() string {
	found, err := c.Read(c.ctx)
	for _, claim := range c.ownAmong(found, c.before...) {
		switch {
		case c.inUse(found, claim) || workload.AppliedBy(claim) != "" && claim.GetAnnotations()[volume.KeptAnnotation] == "":
			err = errors.Join(err, c.change(claim, func(claim *unstructured.Unstructured) { unpin(claim, found.Lookup) }))
		case slices.ContainsFunc(claim.GetOwnerReferences(), volume.IsPin):
			err = errors.Join(err, c.change(claim, c.markKept))
		}
	}
	if err != nil {
		return "not every volume could be left to its retention policy again: " + err.Error()
	}
	return ""
}
