package check

import (
	"context"
	"errors"
	"net"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// lookups answers the templates' lookup function, and asks the cluster each question once.
type lookups struct {
	answers map[[4]string]lookup
	// unanswered are the questions of the current render that the snapshot could not answer.
	unanswered []cause.Gap
	// redacted are the Secrets of the current render that hold placeholders. They matter only if it fails.
	redacted []cause.Gap
	// failure is an error that is no fault of the chart, such as a lost connection.
	failure error
}

type lookup struct {
	found map[string]any
	known bool
	err   error
}

func (c *checker) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	question := [4]string{apiVersion, kind, namespace, name}
	answer, asked := c.lookups.answers[question]
	if !asked {
		answer.found, answer.known, answer.err = c.Cluster.Lookup(ctx, apiVersion, kind, namespace, name)
		c.lookups.answers[question] = answer
		c.learnLookedUp(answer.found)
	}
	if network := (net.Error)(nil); errors.As(answer.err, &network) || overloaded(answer.err) {
		c.lookups.failure = answer.err
	}
	wanted := cause.Ref{Kind: schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind(), Namespace: namespace, Name: name}
	if answer.err == nil && !answer.known {
		gap := c.snapshot.Unread(wanted.Kind)
		gap.Part, gap.Object = cause.ChartLookup, wanted
		c.lookups.unanswered = append(c.lookups.unanswered, gap)
	}
	found := snapshot.Flatten(&unstructured.Unstructured{Object: answer.found})
	if slices.ContainsFunc(found, snapshot.Redacted) {
		c.lookups.redacted = append(c.lookups.redacted, cause.Gap{Part: cause.LookedUpSecretData, Object: wanted, Reason: cause.LookupRedacted})
	}
	if slices.ContainsFunc(found, c.hasPlaceholders) {
		c.lookups.unanswered = append(c.lookups.unanswered, cause.Gap{Part: cause.ChartLookup, Object: wanted, Reason: cause.LookupWithheld})
	}
	return answer.found, answer.err
}

// overloaded is true of an answer that says nothing about the lookup, only about the API server's state.
func overloaded(err error) bool {
	return apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsInternalError(err)
}

// hasPlaceholders is true of an object with placeholders, except the release's own Secret: a chart reads that to write it back as it is.
func (c *checker) hasPlaceholders(object *unstructured.Unstructured) bool {
	annotations := object.GetAnnotations()
	own := annotations["meta.helm.sh/release-name"] == c.Release || annotations[release.HookAnnotation] != ""
	return snapshot.Withheld(object) || snapshot.Redacted(object) && !own
}

// learnLookedUp notes Secrets that a template has read, since it may copy their data anywhere.
func (c *checker) learnLookedUp(found map[string]any) {
	for _, object := range snapshot.Flatten(&unstructured.Unstructured{Object: found}) {
		if !snapshot.Redacted(object) {
			c.secrets.Learn(object.Object)
		}
	}
}

// addDoubts keeps a template's error from counting when the template was told a guess.
func (l *lookups) addDoubts(outcome *cause.Outcome) {
	if slices.ContainsFunc(outcome.Causes, func(c cause.Cause) bool { return c.Fails() && c.InStage("template") }) {
		l.unanswered = append(l.unanswered, l.redacted...)
	}
	doubt(outcome, l.unanswered, func(c cause.Cause) bool { return c.InStage("template") })
}
