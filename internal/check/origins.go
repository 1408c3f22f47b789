package check

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// Origins lists every value that the chart's templates would see, with where it was set and what it
// overrode. Unless reveal is set, those that flow into Secrets are hidden. The findings are those of rendering.
func Origins(ctx context.Context, request Request, reveal bool) ([]values.Entry, []report.Finding, error) {
	c, err := newChecker(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	a, err := c.renderRequested(ctx)
	if err != nil {
		return nil, nil, err
	}
	c.secrets.Until(ctx)
	c.learnSecrets(a)
	entries := a.rendered.Values.Entries()
	if !reveal {
		c.hideEntries(ctx, a, entries)
	}
	return entries, c.report(a).Findings, ctx.Err()
}

func (c *checker) hideEntries(ctx context.Context, a *attempt, entries []values.Entry) {
	effective, tracer := a.rendered.Values, c.tracer(ctx, a)
	var given []values.Path
	for path := range values.Leaves(effective.Values) {
		if effective.Given(path) {
			given = append(given, path)
		}
	}
	secret := c.secretAmong(ctx, given, nil, effective, tracer, secretFields(tracer.Objects, nil))
	for _, path := range given {
		// With nothing rendered, any of them may be on its way to a Secret.
		if value, _ := path.Get(effective.Values); len(tracer.Objects) == 0 && values.MayBeSecret(value) {
			secret[path.String()] = true
		}
	}
	for i := range entries {
		if ctx.Err() != nil {
			return
		}
		if entry := &entries[i]; secret[entry.Path] || c.secrets.HoldsAt(entry.Path, entry.Value) || c.secrets.Shows(entry.Value) {
			entry.Value = report.Hidden
			for j := range entry.Overrode {
				entry.Overrode[j].Value = report.Hidden
			}
		}
	}
}

// Cite points findings that were made elsewhere, such as on a running release, at the values that lead to their Fields.
func Cite(ctx context.Context, request Request, findings []report.Finding) ([]report.Finding, error) {
	c, err := newChecker(ctx, request)
	if err != nil {
		return nil, err
	}
	a := c.newAttempt()
	if err := c.render(ctx, a, c.renderRequest(c.Values)); err != nil {
		return nil, err
	}
	a.Causes = nil
	a.addFindings(findings...)
	c.secrets.Until(ctx)
	c.learnSecrets(a)
	c.citeAll(ctx, a, c.tracer(ctx, a))
	cited := slices.Clone(findings)
	for i := range cited {
		cited[i].Values = slices.Concat(cited[i].Values, a.cited[i])
	}
	c.secrets.Findings(cited)
	return cited, ctx.Err()
}
