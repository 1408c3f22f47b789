package grant

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/report"
)

// rule is one thing that needs a grant, and the ValidatingAdmissionPolicy that refuses it.
type rule struct {
	name string
	code report.Code
	// problem and command are as in Refusal, with WHAT and WORKSPACE to be filled in. instead needs no admin.
	// A rule that no grant lifts has no command.
	problem, command, instead string

	matches []admissionv1.NamedRuleWithOperations
	// label is on the namespaces where the rule holds, if that is not all with terms.
	label string
	// labelled is a label of the objects that the rule is about, if that is not all.
	labelled string
	// when spares the requests that the rule has nothing to say about.
	when      string
	variables []admissionv1.Variable
	// refused is the CEL for the list of things that the object may not have.
	refused string
	// The rule is evaluated once for each object of paramKind that params selects.
	paramKind *admissionv1.ParamKind
	params    metav1.LabelSelector
}

// The rule for external IPs is last: see Probe.
var rules = []*rule{
	&acceleratorRule, &deviceRule, &priorityRule, &taintRule, &nodeNameRule,
	&queuePriorityRule, &gangPriorityRule, &workloadPriorityRule, &scalerRule, &gatewayRule,
	&monitorRule, &hostRule, &openPolicyRule, &ownPolicyRule, &externalIPRule,
}

// Policy is an admission policy with the binding that puts it into force.
type Policy struct {
	Policy  *admissionv1.ValidatingAdmissionPolicy
	Binding *admissionv1.ValidatingAdmissionPolicyBinding
}

// Policies serve every namespace that has terms. They use only the CEL of Kubernetes 1.30, and state
// every default, so that a stored policy can be compared with them.
func Policies() []Policy { return policiesOf(rules) }

func policiesOf(rules []*rule) []Policy {
	policies := make([]Policy, len(rules))
	for i, r := range rules {
		policies[i] = Policy{r.policy(), r.binding()}
	}
	return policies
}

// IsPolicy is true of the name of a policy that this package has in Go too.
func IsPolicy(name string) bool {
	return slices.Contains([]string{narrowingName, podByPodName, childPodsName, suspensionName, jobRequestsName}, name) ||
		slices.ContainsFunc(slices.Concat(rules, queueRules), func(r *rule) bool { return r.name == name })
}

func (r *rule) policy() *admissionv1.ValidatingAdmissionPolicy {
	return &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: r.name},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail), ParamKind: r.paramKind,
			MatchConstraints: r.constraints(), MatchConditions: r.conditions(),
			Variables: append(slices.Clone(r.variables), variable("refused", r.refused)),
			Validations: []admissionv1.Validation{{
				Expression: "size(variables.refused) == 0", MessageExpression: r.message(), Reason: new(metav1.StatusReasonForbidden),
			}},
		},
	}
}

func (r *rule) constraints() *admissionv1.MatchResources {
	namespaces := map[string]string{enforcedLabel: "true"}
	if r.label != "" {
		namespaces[r.label] = "true"
	}
	objects := &metav1.LabelSelector{}
	if r.labelled != "" {
		objects.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: r.labelled, Operator: metav1.LabelSelectorOpExists}}
	}
	return &admissionv1.MatchResources{
		ResourceRules: r.matches, MatchPolicy: new(admissionv1.Equivalent),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: namespaces}, ObjectSelector: objects,
	}
}

func (r *rule) conditions() []admissionv1.MatchCondition {
	if r.when == "" {
		return nil
	}
	return []admissionv1.MatchCondition{{Name: "applies", Expression: oneLine(r.when)}}
}

var commandInMessage = regexp.MustCompile(`; an admin can run: (berth [^\n&;]*[^\n&; ])`)

// CutCommand takes the admin's command out of a text that quotes a policy's refusal.
func CutCommand(text string) (rest, commandLine string) {
	if match := commandInMessage.FindStringSubmatch(text); match != nil {
		commandLine = "have an admin run `" + match[1] + "`"
	}
	return commandInMessage.ReplaceAllString(text, "; an admin can allow it"), commandLine
}

func (r *rule) message() string {
	text := strconv.Quote(fmt.Sprintf("it %s; an admin can run: %s", r.problem, strings.ReplaceAll(r.command, "WHAT", "'WHAT'")))
	if r.command == "" {
		text = strconv.Quote(fmt.Sprintf("it %s: %s", r.problem, r.instead))
	}
	return strings.NewReplacer(
		"WHAT", `" + string(variables.refused[0]) + "`,
		"WORKSPACE", fmt.Sprintf(`" + namespaceObject.metadata.labels['%s'] + "`, WorkspaceLabel),
	).Replace(text)
}

func (r *rule) binding() *admissionv1.ValidatingAdmissionPolicyBinding {
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: r.name},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: r.name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}
	if r.paramKind != nil {
		binding.Spec.ParamRef = &admissionv1.ParamRef{Selector: r.params.DeepCopy(), ParameterNotFoundAction: new(admissionv1.AllowAction)}
	}
	return binding
}

var (
	creating = []admissionv1.OperationType{admissionv1.Create}
	writing  = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
	updating = []admissionv1.OperationType{admissionv1.Update}
	deleting = []admissionv1.OperationType{admissionv1.Delete}
)

func match(operations []admissionv1.OperationType, group string, resources ...string) []admissionv1.NamedRuleWithOperations {
	return []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: operations,
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources, Scope: new(admissionv1.NamespacedScope)},
	}}}
}

func variable(name, expression string) admissionv1.Variable {
	return admissionv1.Variable{Name: name, Expression: oneLine(expression)}
}

func oneLine(expression string) string { return strings.Join(strings.Fields(expression), " ") }
