package grant_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/berth-sh/berth/internal/grant"
)

// An API server accepts in a new policy only the CEL of the version before its own.
func TestThePoliciesCompileOnKubernetes130(t *testing.T) {
	for _, policy := range append(grant.Policies(), grant.QueuePolicies()...) {
		spec, compiler := policy.Policy.Spec, must(cel.NewCompositedCompiler(environment.MustBaseEnvSet(version.MajorMinor(1, 29))))
		options := cel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
		var results []cel.CompilationResult
		for _, variable := range spec.Variables {
			results = append(results, compiler.CompileAndStoreVariable(&validating.Variable{Name: variable.Name, Expression: variable.Expression}, options, environment.NewExpressions))
		}
		expressions := []cel.ExpressionAccessor{
			&validating.ValidationCondition{Expression: spec.Validations[0].Expression},
			&validating.MessageExpressionCondition{MessageExpression: spec.Validations[0].MessageExpression},
		}
		for _, condition := range spec.MatchConditions {
			expressions = append(expressions, &validating.ValidationCondition{Expression: condition.Expression})
		}
		for _, expression := range expressions {
			results = append(results, compiler.CompileCELExpression(expression, options, environment.NewExpressions))
		}
		for _, result := range results {
			if result.Error != nil {
				t.Errorf("%s: %v", policy.Policy.Name, result.Error)
			}
		}
	}
}
