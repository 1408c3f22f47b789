package wording

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
)

var admissionRules = map[cause.Simple]text{
	cause.QuotaRejected:    rejected,
	cause.DefaultsRejected: rejected,
	cause.PolicyDenied:     {message: "{subject} is denied by {related}: {detail}", remedy: "change the object to meet the policy", grant: "ask an admin for an exception"},
	cause.PolicyWarns:      {message: "{subject} is admitted, but {related} warns: {detail}"},
	cause.QuotaUnstated: {
		message: "{subject} must state {detail} for every container, because {related} counts it",
		remedy:  "set them in the values", grant: "ask an admin for a LimitRange with defaults",
	},
	cause.LimitRangeContradictory: {
		message: "{subject} contradicts itself: {detail}",
		remedy:  "change one of the two numbers: Kubernetes accepts them, and then refuses pods",
	},
	cause.DeviceAdminAccess: {
		message: "{subject} asks for admin access to devices, which needs the label {detail} on its namespace",
		remedy:  "leave adminAccess out: it reaches devices that others are using",
	},
	cause.NetworkPolicyNarrowed: {
		message: "{subject} is narrowed so that it admits no other workspace, because workspace {detail} is isolated",
		remedy:  "if others need access, ask an admin to admit traffic from their workspace",

		commandLine: adminRuns("berth workspace grant {detail} --allow-from WORKSPACE"),
	},
	cause.IngressIsolated: {
		message: "requests for {subject} may not reach its pods, because workspace {detail} is isolated",
		remedy:  "ask an admin to admit traffic from those addresses",

		commandLine: adminRuns("berth workspace grant {detail} --allow-from CIDR"),
	},
}

var admissionTopics = map[cause.Topic]string{
	cause.DefaultRequest:         "container {container} states no {detail} request, so {object} injected its default of {amount}",
	cause.DefaultLimit:           "container {container} states no {detail} limit, so {object} injected its default of {amount}",
	cause.RuntimeOverhead:        "{object} adds {amount} of {detail} to each pod",
	cause.QuotaScopes:            "{object} applies because of its scope: {detail}",
	cause.QuotaHeldInFlight:      "of what is used, operations in flight hold {amount} of {detail}, which the cluster does not show yet",
	cause.ContainerLacks:         "container {container} lacks {detail}",
	cause.BoundBy:                "the policy applies here through binding {name}",
	cause.TolerationAdded:        "{object} adds the toleration",
	cause.NarrowedOnlyByBerth:    "before Kubernetes 1.36 only a deployment through Berth is narrowed, and the cluster refuses the policy from anyone else",
	cause.FromLoadBalancer:       "they come from the cloud's load balancer, and the isolation admits only pods",
	cause.FromHostNetwork:        "they come from the nodes, since the ingress controller is on the host's network, and the isolation admits only pods",
	cause.PolicyParamsUnknown:    "the policy's params are not in the snapshot",
	cause.PolicyReadsUser:        "the policy depends on who deploys, which a rehearsal does not know",
	cause.NamespaceLabelsUnknown: "the namespace's labels are not in the snapshot",
	cause.PolicyIsNew:            "the chart itself installs the policy, which takes a moment to come into force",
	cause.MayBeDefaultPriority:   "it needs no grant if it is the cluster's default, which the snapshot does not show",
	cause.LimitRangesUnknown:     "a LimitRange that the snapshot does not show may fill these in",
}

func (s sentence) admission() (t text) {
	switch rule := s.Rule.(type) {
	case cause.NotGranted:
		if t.message, t.remedy = s.subject()+" "+s.Detail, rule.Instead; rule.Command != "" {
			t.grant, t.commandLine = "ask an admin to allow it for the workspace", adminRuns(rule.Command)
		}
	case cause.PodSecurity:
		mode := "warns about"
		if rule.Enforced {
			mode = "enforces"
		}
		t.message = fmt.Sprintf("%s breaks the %s Pod Security level that namespace %s %s: %s", s.subject(), rule.Level, s.Related.Name, mode, s.Detail)
		t.remedy, t.grant = "change these settings", "ask an admin for a namespace with a looser level"
	case cause.LimitUnstated:
		t.message = fmt.Sprintf("%s must state its %s for %s: %s", s.containerIn(), rule.Resource, named(s.Related), s.Detail)
		t.remedy = fmt.Sprintf("set a request and a limit for %s", rule.Resource)
	case cause.InvalidDefault:
		t = s.invalidDefault(rule)
	case cause.OutsideLimitRange:
		t = s.outsideLimitRange(rule)
	}
	return t
}

func (s sentence) containerIn() string {
	if s.Container == "" {
		return s.subject()
	}
	return fmt.Sprintf("container %s in %s", s.Container, s.subject())
}

func (s sentence) outsideLimitRange(rule cause.OutsideLimitRange) text {
	short := s.Shortfalls[0]
	if rule.Bound == cause.LimitRangeRatio {
		return text{
			message: fmt.Sprintf("%s has a %s limit of %s times its request, and %s allows %s", s.containerIn(), rule.Resource, decimal(short.Needed), named(s.Related), decimal(short.Free)),
			remedy:  fmt.Sprintf("raise the %s request or lower the limit", rule.Resource),
		}
	}
	words, bound := boundWords[rule.Bound], free(short)+" per "+limitTypes[rule.Per]
	return text{
		message: fmt.Sprintf("%s has a %s %s of %s, %s of %s in %s", s.containerIn(), rule.Resource, rule.Side, Quantity(short.Resource, short.Needed), words.broken, bound, named(s.Related)),
		remedy:  fmt.Sprintf("set the %s %s to %s %s", rule.Resource, rule.Side, words.kept, bound),
	}
}

var (
	boundWords = map[cause.LimitRangeBound]struct{ broken, kept string }{
		cause.LimitRangeMinimum: {"below the minimum", "at least"},
		cause.LimitRangeMaximum: {"above the maximum", "at most"},
	}
	limitTypes = map[corev1.LimitType]string{corev1.LimitTypeContainer: "container", corev1.LimitTypePod: "pod", corev1.LimitTypePersistentVolumeClaim: "claim"}
)

func (s sentence) invalidDefault(rule cause.InvalidDefault) text {
	if len(s.Shortfalls) == 0 {
		return text{
			message: fmt.Sprintf("%s is invalid with the defaults of %s: %s", s.subject(), named(s.Related), s.fieldError(rule.FieldError)),
			remedy:  fmt.Sprintf("state both a request and a limit for %s", rule.Resource),
		}
	}
	request, limit := Quantity(rule.Resource, s.Shortfalls[0].Needed), free(s.Shortfalls[0])
	t := text{
		message: fmt.Sprintf("%s requests %s of %s, above the limit of %s that %s injects", s.subject(), request, rule.Resource, limit, named(s.Related)),
		remedy:  fmt.Sprintf("set a %s limit of at least %s, or lower the request to %s", rule.Resource, request, limit),
	}
	if !rule.Maximum.IsZero() {
		t.remedy = fmt.Sprintf("lower the request to %s: the LimitRange allows a container at most %s", limit, Quantity(rule.Resource, rule.Maximum))
	}
	return t
}
