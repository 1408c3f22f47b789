package check

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// lookups answers the templates' lookup function, and asks the cluster each question once.
type lookups struct {
	answers map[[4]string]lookup
	// guessed are the questions of the current render that the snapshot could not answer.
	guessed []report.Unchecked
	// redacted are the Secrets of the current render that hold placeholders. They matter only if it fails.
	redacted []report.Unchecked
	// withheld are the objects of any render that a snapshot file holds only in part. A template may have used any of it.
	withheld []report.Unchecked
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
	if answer.err == nil && !answer.known {
		c.lookups.guessed = append(c.lookups.guessed, report.Unchecked{
			What: strings.TrimSpace("the chart's lookup of " + kind + " " + name),
			Why:  c.snapshot.Gap(schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()).Why,
		})
	}
	if slices.ContainsFunc(itemsOf(answer.found), snapshot.Redacted) {
		c.lookups.redacted = append(c.lookups.redacted, report.Unchecked{
			What: strings.TrimSpace("the chart's use of the data of " + kind + " " + name),
			Why:  "the snapshot holds no Secret data; write it with --include-secrets",
		})
	}
	if slices.ContainsFunc(itemsOf(answer.found), c.isGuesswork) {
		gap := report.Unchecked{
			What: strings.TrimSpace("the chart's lookup of " + kind + " " + name),
			Why:  "the snapshot withholds its content; check against the live cluster, or write it with --include-secrets",
		}
		c.lookups.guessed = append(c.lookups.guessed, gap)
		if !slices.Contains(c.lookups.withheld, gap) {
			c.lookups.withheld = append(c.lookups.withheld, gap)
		}
	}
	return answer.found, answer.err
}

// overloaded is true of an answer that says nothing about the lookup, only about the API server's state.
func overloaded(err error) bool {
	return apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsInternalError(err)
}

// isGuesswork is true of an object with placeholders, except the release's own Secret: a chart reads that to write it back as it is.
func (c *checker) isGuesswork(object *unstructured.Unstructured) bool {
	annotations := object.GetAnnotations()
	own := annotations["meta.helm.sh/release-name"] == c.Release || annotations[release.HookAnnotation] != ""
	return snapshot.Withheld(object) || snapshot.Redacted(object) && !own
}

func itemsOf(found map[string]any) (objects []*unstructured.Unstructured) {
	items, isList := found["items"].([]any)
	if !isList {
		items = []any{found}
	}
	for _, item := range items {
		object, _ := item.(map[string]any)
		objects = append(objects, &unstructured.Unstructured{Object: object})
	}
	return objects
}

// learnLookedUp notes Secrets that a template has read, since it may copy their data anywhere.
func (c *checker) learnLookedUp(found map[string]any) {
	for _, object := range itemsOf(found) {
		if !snapshot.Redacted(object) {
			c.secrets.Learn(object.Object)
		}
	}
}

// qualify keeps a template's error from counting when the template was told a guess.
func (l *lookups) qualify(r *report.Report) {
	if slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Error && f.Code.Stage() == "template" }) {
		l.guessed = append(l.guessed, l.redacted...)
	}
	if len(l.guessed) == 0 {
		return
	}
	doubt(r, func(f report.Finding) bool { return f.Code.Stage() == "template" && f.Code != "template/limit" })
	r.Skip(l.guessed...)
}
