package check

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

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
	if network := (net.Error)(nil); errors.As(answer.err, &network) || apierrors.IsServiceUnavailable(answer.err) {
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
	return answer.found, answer.err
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
