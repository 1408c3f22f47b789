package grant

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Every node sends the traffic for an external IP to its Service, whoever the address belongs to.
var externalIPRule = rule{
	name: "berth-external-ips", code: "security/external-ip",
	problem: "takes external IP WHAT, which workspace WORKSPACE was not granted", instead: "use a LoadBalancer or an Ingress",
	command:   "berth workspace grant WORKSPACE --external-ip WHAT",
	matches:   match(writing, "", "services"),
	when:      `has(object.spec.externalIPs)`,
	variables: []admissionv1.Variable{variable("granted", granted("external-ips"))},
	refused: `object.spec.externalIPs.filter(address, !(address in variables.granted) &&
		(oldObject == null || !(address in oldObject.spec.?externalIPs.orValue([]))))`,
}

func (t Terms) judgeService(object, old *unstructured.Unstructured) (refusals []Refusal) {
	for i, item := range at[[]any](object.Object, "spec", "externalIPs") {
		address, _ := item.(string)
		if !slices.Contains(t.ExternalIPs, address) && !slices.Contains(at[[]any](old.Object, "spec", "externalIPs"), any(address)) {
			refusals = append(refusals, t.refuse(&externalIPRule, address, fmt.Sprintf("spec.externalIPs[%d]", i)))
		}
	}
	return refusals
}

// Probe is a Service that the last of Policies refuses. An API server loads policies
// a moment after they are stored, so a dry run of it tells when all of them are in force.
func Probe() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
		// The address is reserved for documentation.
		Spec: corev1.ServiceSpec{ExternalIPs: []string{"192.0.2.255"}, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}
