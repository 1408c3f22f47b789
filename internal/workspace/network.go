package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/grant"
)

// servicePolicyPrefix and a Service's name make the name of the NetworkPolicy that lets traffic reach it from outside.
const servicePolicyPrefix = policyName + "-service-"

var networkPolicies = networkingv1.SchemeGroupVersion.WithResource("networkpolicies")

func (b Binding) ensureNetwork(ctx context.Context, site *site) error {
	if !b.IsIsolated() {
		return errors.Join(b.removeIsolation(ctx, site), b.ensureRoleBinding(ctx, site, "ClusterRole", networkRole))
	}
	if err := b.ensureIsolation(ctx, site); err != nil {
		return err
	}
	if site.unenforced != nil {
		return errors.Join(b.publishServices(ctx, site), remove(ctx, site.RbacV1().RoleBindings(b.Namespace), networkRole))
	}
	return errors.Join(b.publishServices(ctx, site), b.ensureRoleBinding(ctx, site, "ClusterRole", networkRole))
}

// ensureIsolation narrows the policies that it finds when the isolation begins. What an admin adds later is meant.
func (b Binding) ensureIsolation(ctx context.Context, site *site) error {
	stored, err := site.NetworkingV1().NetworkPolicies(b.Namespace).Get(ctx, policyName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && !isOwnPolicy(stored) {
		err = b.narrowPolicies(ctx, site)
	}
	if err != nil {
		return err
	}
	return b.ensurePolicy(ctx, site, b.isolation())
}

func (b Binding) ensurePolicy(ctx context.Context, client kubernetes.Interface, wanted *networkingv1.NetworkPolicy) error {
	_, err := ensure(ctx, client.NetworkingV1().NetworkPolicies(b.Namespace), wanted.DeepCopy(), func(p *networkingv1.NetworkPolicy) {
		metav1.SetMetaDataLabel(&p.ObjectMeta, Label, b.Workspace)
		p.OwnerReferences, p.Spec = wanted.OwnerReferences, wanted.Spec
	})
	return err
}

func (b Binding) isolation() *networkingv1.NetworkPolicy {
	from := grant.Insiders()
	for _, source := range b.Grants.AllowFrom {
		if isBlock(source) {
			from = append(from, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: source}})
		} else {
			from = append(from, networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{Label: source}}})
		}
	}
	return b.ingressPolicy(policyName, nil, networkingv1.NetworkPolicyIngressRule{From: from})
}

func (b Binding) ingressPolicy(name string, pods map[string]string, rule networkingv1.NetworkPolicyIngressRule) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{ObjectMeta: b.meta(b.Namespace, name), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: pods},
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, Ingress: []networkingv1.NetworkPolicyIngressRule{rule},
	}}
}

// publishServices opens to everyone the ports that Services offer outside the cluster. No narrower rule would hold: such traffic
// can arrive from a node's or a tunnel's address, and other workspaces could send theirs through the node port anyway.
func (b Binding) publishServices(ctx context.Context, client kubernetes.Interface) error {
	services, err := client.CoreV1().Services(b.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	keep := []string{policyName}
	for _, service := range services.Items {
		if isPublished(&service) {
			policy := b.servicePolicy(&service)
			keep, err = append(keep, policy.Name), errors.Join(err, b.ensurePolicy(ctx, client, policy))
		}
	}
	return errors.Join(err, b.removeIsolation(ctx, client, keep...))
}

func isPublished(service *corev1.Service) bool {
	spec := &service.Spec
	external := spec.Type == corev1.ServiceTypeLoadBalancer || spec.Type == corev1.ServiceTypeNodePort || len(spec.ExternalIPs) > 0
	// A rule without a selector or without ports would open everything.
	return external && len(spec.Selector) > 0 && len(spec.Ports) > 0 && service.DeletionTimestamp == nil
}

func (b Binding) servicePolicy(service *corev1.Service) *networkingv1.NetworkPolicy {
	var rule networkingv1.NetworkPolicyIngressRule
	for _, port := range service.Spec.Ports {
		rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: &port.Protocol, Port: &port.TargetPort})
	}
	policy := b.ingressPolicy(servicePolicyPrefix+service.Name, service.Spec.Selector, rule)
	// The port closes with its Service even while Berth is down.
	policy.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}}
	return policy
}

// removeIsolation deletes Berth's NetworkPolicies but those to keep. Those of Services go first: alone, they would close all other ports.
func (b Binding) removeIsolation(ctx context.Context, client kubernetes.Interface, keep ...string) error {
	policies := client.NetworkingV1().NetworkPolicies(b.Namespace)
	labelled, err := policies.List(ctx, metav1.ListOptions{LabelSelector: Label})
	if err != nil {
		return err
	}
	for _, policy := range slices.Backward(labelled.Items) {
		if isOwnPolicy(&policy) && !slices.Contains(keep, policy.Name) {
			err = errors.Join(err, remove(ctx, policies, policy.Name))
		}
	}
	return err
}

// isOwnPolicy goes by the label too, since a chart may have a policy of such a name.
func isOwnPolicy(policy metav1.Object) bool {
	return policy.GetLabels()[Label] != "" && (policy.GetName() == policyName || strings.HasPrefix(policy.GetName(), servicePolicyPrefix))
}

// openPolicies returns, narrowed, the NetworkPolicies of others that admit more than the isolation does.
func (b Binding) openPolicies(ctx context.Context, site *site) ([]unstructured.Unstructured, error) {
	all, err := site.dynamic.Resource(networkPolicies).Namespace(b.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all.Items, func(p unstructured.Unstructured) bool { return isOwnPolicy(&p) || len(grant.Narrow(p.Object)) == 0 }), nil
}

func (b Binding) narrowPolicies(ctx context.Context, site *site) error {
	open, err := b.openPolicies(ctx, site)
	if err != nil {
		return err
	}
	policies := site.dynamic.Resource(networkPolicies).Namespace(b.Namespace)
	for _, policy := range open {
		narrowed, err := policies.Update(ctx, &policy, metav1.UpdateOptions{FieldManager: "berth"})
		if err == nil {
			// The rules stay Helm's, or its next change of them would be a conflict.
			narrowed.SetManagedFields(policy.GetManagedFields())
			_, err = policies.Update(ctx, narrowed, metav1.UpdateOptions{FieldManager: "berth"})
		}
		if unlessGone(err) != nil {
			return err
		}
	}
	return nil
}
