package cohort

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/grant"
)

// A namespace joins in steps, each of which is safe if the next never comes. The mark has it cleared up later. CohortLabel keeps
// Kueue off its Deployments. Its queues follow, and last QueuedLabel, whose rules would refuse a pod that Kueue does not gate.

// prepare takes the steps before the queues. It returns why the member must stay out, or "".
func (s *survey) prepare(ctx context.Context, m Member, namespace *corev1.Namespace) (why string, _ error) {
	var gated bool
	// A new namespace refuses pods until it has its ServiceAccount.
	err := await(ctx, func(ctx context.Context) (err error) {
		gated, err = s.gates(ctx, m.Namespace, localQueueName)
		return err
	})
	switch {
	case err != nil:
		return "", err
	case !gated:
		return fmt.Sprintf(notGated, m.Namespace), nil
	case s.joined(m):
		return "", nil
	}
	mutates, err := s.mutates(ctx)
	if err != nil {
		return "", err
	}
	if !mutates {
		if takes, told := s.takesServers(ctx, m.Namespace); takes || !told {
			return serversTaken, nil
		}
	}
	if err := s.markNamespace(ctx, namespace, s.ID, grant.CohortLabel); err != nil {
		return "", err
	}
	return "", await(ctx, func(ctx context.Context) error {
		if takes, _ := s.takesServers(ctx, m.Namespace); takes {
			return errors.New("the admission policy that keeps Kueue off the namespace's Deployments is not in force yet")
		}
		return nil
	})
}

// joined is true of a member that has taken every step.
func (s *survey) joined(m Member) bool {
	namespace := s.namespaceOf(m)
	return namespace != nil && namespace.Annotations[Mark] == s.ID && namespace.Labels[grant.CohortLabel] == "true" && namespace.Labels[grant.QueuedLabel] == "true"
}

// open takes the steps after the ClusterQueue.
func (s *survey) open(ctx context.Context, m Member) error {
	if err := s.put(ctx, localQueues, s.localQueue(m)); err != nil || s.joined(m) && s.find(localQueues, m.Namespace, localQueueName) != nil {
		return err
	}
	if err := s.awaitDefault(ctx, m.Namespace, true); err != nil {
		return err
	}
	return s.markNamespace(ctx, s.namespaceOf(m), s.ID, grant.CohortLabel, grant.QueuedLabel)
}

// markNamespace leaves a namespace with exactly this mark, or none for "", and these of the cohort's labels.
func (c Cohort) markNamespace(ctx context.Context, namespace *corev1.Namespace, mark string, labels ...string) error {
	wanted, annotation := fields{grant.CohortLabel: nil, grant.QueuedLabel: nil}, fields{Mark: nil}
	for _, label := range labels {
		wanted[label] = "true"
	}
	if mark != "" {
		annotation[Mark] = mark
	}
	named := &metav1.ObjectMeta{Name: namespace.Name}
	return c.patch(ctx, corev1.SchemeGroupVersion.WithResource("namespaces"), named, fields{"metadata": fields{"uid": namespace.UID, "labels": wanted, "annotations": annotation}})
}
