package apiserver

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/lru"
)

// Kubernetes does not export the functions that compile a policy, only their parts.

var compiledPolicies = lru.New(256)

// compiled returns the evaluator of a policy's spec, compiling it once for the process.
func compiled[E any](spec any, compile func() E) E {
	text, _ := json.Marshal(spec)
	id := fmt.Sprintf("%T %x", spec, sha256.Sum256(text))
	if evaluator, ok := compiledPolicies.Get(id); ok {
		return evaluator.(E)
	}
	evaluator := compile()
	compiledPolicies.Add(id, evaluator)
	return evaluator
}

const storedExpressions = environment.StoredExpressions

// policyCompiler knows a policy's variables.
type policyCompiler struct {
	*cel.CompositedCompiler
	options cel.OptionalVariableDeclarations
}

func newPolicyCompiler(paramKind *admissionv1.ParamKind, variables []admissionv1.Variable) (policyCompiler, error) {
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return policyCompiler{}, err
	}
	options := cel.OptionalVariableDeclarations{HasParams: paramKind != nil, HasAuthorizer: true}
	for _, variable := range variables {
		compiler.CompileAndStoreVariable(&validating.Variable{Name: variable.Name, Expression: variable.Expression}, options, storedExpressions)
	}
	return policyCompiler{compiler, options}, nil
}

func (c policyCompiler) matcher(name string, conditions []admissionv1.MatchCondition, onFailure *admissionv1.FailurePolicyType) matchconditions.Matcher {
	if len(conditions) == 0 {
		return nil
	}
	var expressions []cel.ExpressionAccessor
	for _, condition := range conditions {
		expressions = append(expressions, &matchconditions.MatchCondition{Name: condition.Name, Expression: condition.Expression})
	}
	return matchconditions.NewMatcher(c.CompileCondition(expressions, c.options, storedExpressions), onFailure, "policy", "validate", name)
}

func compileValidating(policy *admissionv1.ValidatingAdmissionPolicy) validating.Validator {
	spec := policy.Spec
	c, err := newPolicyCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return validating.NewValidator(nil, nil, nil, nil, spec.FailurePolicy, err)
	}
	var conditions, audits []cel.ExpressionAccessor
	messages := make([]cel.ExpressionAccessor, len(spec.Validations))
	for i, v := range spec.Validations {
		conditions = append(conditions, &validating.ValidationCondition{Expression: v.Expression, Message: v.Message, Reason: v.Reason})
		if v.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
		}
	}
	for _, audit := range spec.AuditAnnotations {
		audits = append(audits, &validating.AuditAnnotationCondition{Key: audit.Key, ValueExpression: audit.ValueExpression})
	}
	return validating.NewValidator(
		c.CompileCondition(conditions, c.options, storedExpressions),
		c.matcher(policy.Name, spec.MatchConditions, spec.FailurePolicy),
		c.CompileCondition(audits, c.options, storedExpressions),
		c.CompileCondition(messages, cel.OptionalVariableDeclarations{HasParams: c.options.HasParams}, storedExpressions),
		spec.FailurePolicy, nil)
}

func compileMutating(policy *admissionv1.MutatingAdmissionPolicy) mutating.PolicyEvaluator {
	spec := policy.Spec
	c, err := newPolicyCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return mutating.PolicyEvaluator{Error: err}
	}
	evaluator := mutating.PolicyEvaluator{CompositedCompiler: c.CompositedCompiler, Matcher: c.matcher(policy.Name, spec.MatchConditions, spec.FailurePolicy)}
	c.options.HasPatchTypes = true
	for _, mutation := range spec.Mutations {
		if p := mutation.JSONPatch; p != nil {
			program := c.CompileMutatingEvaluator(&patch.JSONPatchCondition{Expression: p.Expression}, c.options, storedExpressions)
			evaluator.Mutators = append(evaluator.Mutators, patch.NewJSONPatcher(program))
		} else if p := mutation.ApplyConfiguration; p != nil {
			program := c.CompileMutatingEvaluator(&patch.ApplyConfigurationCondition{Expression: p.Expression}, c.options, storedExpressions)
			evaluator.Mutators = append(evaluator.Mutators, patch.NewApplyConfigurationPatcher(program))
		}
	}
	return evaluator
}
