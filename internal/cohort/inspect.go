package cohort

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
)

const (
	serversTaken = "Kueue would refuse to upgrade or stop the Deployments and StatefulSets that run, and Berth can prevent that only from Kubernetes 1.36: " +
		"upgrade the cluster, or take deployment, statefulset and leaderworkerset out of Kueue's integrations and keep pod"
	notGated = "Kueue does not hold back the pods of namespace %s: add pod to its integrations, and let its managedJobsNamespaceSelector and its webhooks cover the namespace"
)

// Inspect changes nothing. It refuses a guarantee for one of the members that the cluster could not keep,
// and otherwise returns how each would stand, by namespace.
func (c Cohort) Inspect(ctx context.Context, members []Member, asking Member) (map[string]*QueueStanding, error) {
	s, err := c.survey(ctx, members)
	if err != nil {
		return nil, err
	}
	why := s.obstacle()
	if why == "" {
		why, err = s.misconfiguration(ctx)
	}
	var joining []Member
	standings := map[string]*QueueStanding{}
	for i := 0; i < len(members) && why == "" && err == nil; i++ {
		m := members[i]
		switch obstacle := s.wouldKeepOut(ctx, m); {
		case obstacle == "":
			joining = append(joining, m)
		case m.Namespace == asking.Namespace:
			why = obstacle
		default:
			standings[m.Namespace] = keptOut(obstacle)
		}
	}
	if why != "" {
		return nil, fault.Conflict.Fieldf("guaranteed", "%s", why)
	}
	d := divide(takeCensus(s.nodes, s.pods, joining), joining, scarce(members))
	for _, m := range joining {
		standings[m.Namespace] = s.standing(m, d)
	}
	return standings, err
}

// wouldKeepOut says nothing of a namespace that is yet to be made, or that gives the probe no answer. A sync will.
func (s *survey) wouldKeepOut(ctx context.Context, m Member) string {
	why := s.obstacleTo(m)
	if why == "" && s.namespaceOf(m) != nil {
		if gated, err := s.gates(ctx, m.Namespace, localQueueName); err == nil && !gated {
			return fmt.Sprintf(notGated, m.Namespace)
		}
	}
	return why
}

// misconfiguration is what in the setup of Berth or Kueue would harm every member, or "".
func (s *survey) misconfiguration(ctx context.Context) (string, error) {
	for _, look := range []func(context.Context) (string, error){s.lackOfRights, s.lackOfPodIntegration, s.hooksOnServers} {
		if why, err := look(ctx); why != "" || err != nil {
			return why, err
		}
	}
	return "", nil
}

func (s *survey) lackOfRights(ctx context.Context) (string, error) {
	missing, err := kube.MissingQueueRights(ctx, s)
	if len(missing) == 0 || kube.RenewRights(ctx, s) {
		return "", err
	}
	return fmt.Sprintf("guarantees need further rights, and Berth's credential for the cluster may not %s: give Berth one that may", listed(missing)), nil
}

func listed(rights []string) string {
	if len(rights) == 1 {
		return rights[0]
	}
	return fmt.Sprintf("%s, and lacks %d more", rights[0], len(rights)-1)
}

// lackOfPodIntegration reads Kueue's configuration, if it has its usual name. Where the integration for pods is only
// implied by another, Kueue gates plain pods and never admits them, which no dry run shows.
func (s *survey) lackOfPodIntegration(ctx context.Context) (string, error) {
	found, err := s.CoreV1().ConfigMaps("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=kueue-manager-config"})
	if err != nil {
		return "", err
	}
	for _, configMap := range found.Items {
		var config struct{ Integrations struct{ Frameworks []string } }
		text, namespace := configMap.Data["controller_manager_config.yaml"], s.namespaces[configMap.Namespace]
		if text != "" && namespace != nil && namespace.Labels[grant.WorkspaceLabel] == "" &&
			yaml.Unmarshal([]byte(text), &config) == nil && !slices.Contains(config.Integrations.Frameworks, "pod") {
			return fmt.Sprintf("guarantees need Kueue's integration for pods: add pod to integrations.frameworks in ConfigMap %s/%s, and restart Kueue", configMap.Namespace, configMap.Name), nil
		}
	}
	return "", nil
}

// hooksOnServers is about whether grant.QueueMutations can have the last word on a Deployment.
func (s *survey) hooksOnServers(ctx context.Context) (string, error) {
	if mutates, err := s.mutates(ctx); err != nil || !mutates {
		if takes, _ := s.takesServers(ctx, kube.SystemNamespace); takes && err == nil {
			return serversTaken, nil
		}
		return "", err
	}
	found, err := s.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, config := range found.Items {
		for _, hook := range config.Webhooks {
			if hook.Name == "mdeployment.kb.io" && hook.ReinvocationPolicy != nil && *hook.ReinvocationPolicy != admissionv1.NeverReinvocationPolicy {
				return "Kueue would refuse to upgrade or stop the Deployments that run: set the reinvocationPolicy of its mutating webhooks to Never", nil
			}
		}
	}
	return "", nil
}

// mutates reports whether the cluster has MutatingAdmissionPolicies.
func (c Cohort) mutates(ctx context.Context) (bool, error) {
	_, err := c.AdmissionregistrationV1().MutatingAdmissionPolicies().List(ctx, metav1.ListOptions{Limit: 1})
	return !apierrors.IsNotFound(err), unlessGone(err)
}
