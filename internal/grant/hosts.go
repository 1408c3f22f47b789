package grant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// HostCode is the code of a host that another namespace holds.
	HostCode = "security/host-taken"
	// DefaultHost stands for the requests that name no other host. A route that names none holds it on one
	// IngressClass or listener, which follows an @.
	DefaultHost = "default"

	holdsLabel   = prefix + "holds-hosts"
	gatewayGroup = "gateway.networking.k8s.io"
)

// RouteKinds hold the hosts that they name.
var RouteKinds = []schema.GroupKind{
	{Group: "networking.k8s.io", Kind: "Ingress"}, {Group: "route.openshift.io", Kind: "Route"},
	{Group: gatewayGroup, Kind: "HTTPRoute"}, {Group: gatewayGroup, Kind: "GRPCRoute"}, {Group: gatewayGroup, Kind: "TLSRoute"},
}

// A certificate holds no host, but may not be for another workspace's.
var certificateKind = schema.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}

// NamesHosts reports whether JudgeHosts has anything to say about a kind.
func NamesHosts(kind schema.GroupKind) bool {
	return kind == certificateKind || slices.Contains(RouteKinds, kind)
}

type hostField struct{ host, path string }

// Hosts are those that an object holds.
func Hosts(object *unstructured.Unstructured) (hosts []string) {
	if slices.Contains(RouteKinds, object.GroupVersionKind().GroupKind()) {
		for _, named := range hostFields(object) {
			hosts = append(hosts, named.host)
		}
	}
	return hosts
}

// IsExact is false of a wildcard, and of DefaultHost.
func IsExact(host string) bool { return !strings.ContainsAny(host, "*@") }

func hostFields(object *unstructured.Unstructured) (found []hostField) {
	spec := object.Object["spec"]
	// Many teams share one wildcard certificate, which routes nothing.
	certified := func(names []any, path string) {
		for i, name := range names {
			if host := at[string](name); host != "" && IsExact(host) {
				found = append(found, hostField{host, fmt.Sprintf("%s[%d]", path, i)})
			}
		}
	}
	switch object.GetKind() {
	case "Ingress":
		found = ingressHosts(object)
		for i, tls := range at[[]any](spec, "tls") {
			certified(at[[]any](tls, "hosts"), fmt.Sprintf("spec.tls[%d].hosts", i))
		}
	case "Certificate":
		certified(at[[]any](spec, "dnsNames"), "spec.dnsNames")
	case "Route":
		if host := at[string](spec, "host"); at[string](spec, "wildcardPolicy") == "Subdomain" && strings.Contains(host, ".") {
			found = []hostField{{"*" + host[strings.Index(host, "."):], "spec.host"}}
		} else if host != "" {
			found = []hostField{{host, "spec.host"}}
		}
	default:
		found = gatewayHosts(object)
	}
	return found
}

func ingressHosts(ingress *unstructured.Unstructured) (found []hostField) {
	spec := ingress.Object["spec"]
	fallback := DefaultHost + "@" + cmp.Or(at[string](spec, "ingressClassName"), ingress.GetAnnotations()["kubernetes.io/ingress.class"])
	for i, rule := range at[[]any](spec, "rules") {
		found = append(found, hostField{cmp.Or(at[string](rule, "host"), fallback), fmt.Sprintf("spec.rules[%d].host", i)})
	}
	if len(found) == 0 {
		return []hostField{{fallback, "spec.defaultBackend"}}
	}
	return found
}

func gatewayHosts(route *unstructured.Unstructured) (found []hostField) {
	for i, name := range at[[]any](route.Object, "spec", "hostnames") {
		found = append(found, hostField{at[string](name), fmt.Sprintf("spec.hostnames[%d]", i)})
	}
	if len(found) > 0 {
		return found
	}
	for _, parent := range at[[]any](route.Object, "spec", "parentRefs") {
		namespace := cmp.Or(at[string](parent, "namespace"), route.GetNamespace())
		found = append(found, hostField{fmt.Sprintf("%s@%s/%s/%s", DefaultHost, namespace, at[string](parent, "name"), at[string](parent, "sectionName")), "spec.hostnames"})
	}
	return found
}

// hostsOf is hostFields in CEL. It has no flatten before Kubernetes 1.32, so the lists of TLS hosts are joined and split.
func hostsOf(object string) string {
	return strings.NewReplacer("OBJECT", "dyn("+object+")", "DEFAULT", DefaultHost).Replace(`
		request.kind.kind == 'Ingress' ?
			(size(OBJECT.spec.?rules.orValue([])) == 0 ? [''] : OBJECT.spec.rules.map(r, string(r.?host.orValue(''))))
				.map(host, host != '' ? host : 'DEFAULT@' + string(OBJECT.spec.?ingressClassName.or(OBJECT.metadata.?annotations[?'kubernetes.io/ingress.class']).orValue(''))) +
			OBJECT.spec.?tls.orValue([]).map(t, string(t.?hosts.orValue([]).join(','))).join(',').split(',').filter(host, host != '' && !host.matches('[*@]')) :
		request.kind.kind == 'Certificate' ?
			OBJECT.?spec.?dnsNames.orValue([]).map(host, string(host)).filter(host, host != '' && !host.matches('[*@]')) :
		request.kind.kind == 'Route' ?
			[string(OBJECT.?spec.?host.orValue(''))].filter(host, host != '')
				.map(host, OBJECT.spec.?wildcardPolicy.orValue('') == 'Subdomain' && host.contains('.') ? '*' + host.substring(host.indexOf('.')) : host) :
		size(OBJECT.?spec.?hostnames.orValue([])) > 0 ? OBJECT.spec.hostnames.map(host, string(host)) :
			OBJECT.?spec.?parentRefs.orValue([]).map(p,
				'DEFAULT@' + string(p.?namespace.orValue(request.namespace)) + '/' + string(p.?name.orValue('')) + '/' + string(p.?sectionName.orValue('')))`)
}

// Each namespace shows the hosts that it holds, and is a param. So no tenant can read another's.
var hostRule = rule{
	name: "berth-hosts", code: HostCode,
	problem: "claims host WHAT, which is held outside workspace WORKSPACE", instead: "choose another host",
	command: "berth workspace grant WORKSPACE --host WHAT",
	matches: slices.Concat(
		match(writing, "networking.k8s.io", "ingresses"), match(writing, "route.openshift.io", "routes"),
		match(writing, gatewayGroup, "httproutes", "grpcroutes", "tlsroutes"), match(writing, certificateKind.Group, "certificates")),
	paramKind: &admissionv1.ParamKind{APIVersion: "v1", Kind: "Namespace"},
	params:    metav1.LabelSelector{MatchLabels: map[string]string{holdsLabel: "true"}},
	when:      `params.metadata.name != request.namespace`,
	variables: []admissionv1.Variable{
		variable("shared", granted("shared-hosts")),
		variable("own", granted("held-hosts")),
		variable("theirs", listOn("params", "held-hosts")),
		variable("wildcards", `variables.theirs.filter(held, held.startsWith('*'))`),
		variable("hosts", hostsOf("object")),
		variable("before", "oldObject == null ? [] : ("+hostsOf("oldObject")+")"),
	},
	refused: `variables.hosts.filter(host,
		(host in variables.theirs || variables.wildcards.exists(held, host.endsWith(held.substring(1))) ||
			host.startsWith('*') && variables.theirs.exists(held, held.endsWith(host.substring(1)))) &&
		!(host in variables.own) && !(host in variables.before) &&
		!variables.shared.exists(entry, entry == host.split('@')[0] || entry.startsWith('*') && host.endsWith(entry.substring(1))))
		.map(host, host.split('@')[0])`,
}

// JudgeHosts returns the hosts of an object that overlap with others, which other namespaces hold. Those that its
// own namespace holds already, or that old has, stay its to use. old is nil for a new object.
func (t Terms) JudgeHosts(object, old *unstructured.Unstructured, own, others []string) (refusals []Refusal) {
	if !NamesHosts(object.GroupVersionKind().GroupKind()) {
		return nil
	}
	for _, named := range hostFields(object) {
		name, scope, hostless := strings.Cut(named.host, "@")
		taken := slices.ContainsFunc(others, func(held string) bool { return covers(held, named.host) || covers(named.host, held) })
		had := old != nil && slices.ContainsFunc(hostFields(old), func(before hostField) bool { return before.host == named.host })
		shared := slices.ContainsFunc(t.SharedHosts, func(entry string) bool { return entry == name || covers(entry, named.host) })
		if !taken || had || shared || slices.Contains(own, named.host) {
			continue
		}
		refusal := t.refuse(&hostRule, name, named.path)
		if hostless {
			refusal.Instead = "name a host"
			refusal.Problem = fmt.Sprintf("names no host, and a route outside workspace %s already takes all such requests of %s",
				t.Workspace, cmp.Or(strings.TrimSuffix(scope, "/"), "the ingress controller"))
		}
		refusals = append(refusals, refusal)
	}
	return merged(refusals)
}

// covers lets a wildcard stand for any number of labels, as the Gateway API and most ingress controllers do.
func covers(pattern, host string) bool {
	return pattern == host || strings.HasPrefix(pattern, "*") && strings.HasSuffix(host, pattern[1:])
}

// Held are the hosts that a namespace is recorded to hold.
func Held(namespace metav1.Object) []string {
	if namespace.GetLabels()[holdsLabel] != "true" {
		return nil
	}
	return split(namespace.GetAnnotations()[prefix+"held-hosts"])
}

// maxHeld keeps one namespace's hosts within an annotation, and within what a policy may spend on another's request.
const maxHeld = 1000

// Hold records on a namespace the hosts that it holds.
func Hold(namespace *metav1.ObjectMeta, hosts []string) {
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	hosts = hosts[:min(len(hosts), maxHeld)]
	put(&namespace.Labels, holdsLabel, trueIf(len(hosts) > 0))
	put(&namespace.Annotations, prefix+"held-hosts", join(hosts))
}
