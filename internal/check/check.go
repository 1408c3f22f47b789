// Package check answers whether a release will run: it renders the chart, rehearses the result on a
// snapshot, traces each cause to a value, and searches for a change of values that makes it run.
package check

import (
	"cmp"
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/check/dryrun"
	"github.com/berth-sh/berth/internal/check/image"
	"github.com/berth-sh/berth/internal/check/parallel"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// Request is one deployment. It has a Chart, or RollbackTo, or Resume, or Manifests.
type Request struct {
	Release, Namespace string

	// Chart stays the caller's to close.
	Chart *render.Session
	// RollbackTo is a stored revision to return to.
	RollbackTo int
	// Resume asks about the resume of a release that Berth has stopped. With RollbackTo, that stop made a revision.
	Resume bool
	// Stopped says that Berth has stopped the release, which its objects may not show.
	Stopped bool
	// Manifests are applied as kubectl applies them.
	Manifests []rehearse.Object

	Values values.Stack
	// Findings are those from reading the values. An error among them ends the check.
	Findings []report.Finding
	// Unread are values that could not be read. With any, no error is certain.
	Unread []report.Unchecked
	// Variables, if set, marks the values that are not final. An error that one of them leads to is not certain.
	Variables string
	// Secret are layers to keep out of the report, besides the values that flow into Secrets.
	Secret []map[string]any
	Reuse  values.Reuse

	// Cluster is where the release goes. Lookups and Secrets are read with whatever rights it has.
	Cluster snapshot.Source
	// Identity deploys the release. If set, dry runs add the cluster's webhooks and the identity's rights.
	Identity *rest.Config
	// KubeVersion takes the place of the cluster's own.
	KubeVersion string
	// InFlight, if set, is what accepted operations hold of the quotas and the nodes.
	InFlight InFlight
	// Line, if set, is the requests that wait for room on the cluster. The release may not pass them, and may be offered a place.
	Line Line
	// Kinds are the workloads that the check knows. Nil means those that Berth ships.
	Kinds workload.Registry
	// Images are the registries that may be asked about the pods' images. Nil means none.
	Images *image.Registries

	Options    rehearse.Options
	PostRender func(manifests []byte) ([]byte, error)
	SkipSchema bool
	EnableDNS  bool
	// Applier is Helm for a chart and follows from Manifests, if left nil. Argo CD renders a chart without a cluster.
	Applier rehearse.Applier
	// Controller is set for a release of Flux or Argo CD.
	Controller Controller
	// NoFix spares the search for a fix, and the forecast of when there is room.
	NoFix bool
}

// Result is a report and what it was made from.
type Result struct {
	Report *report.Report
	// Release is what was rehearsed, and Snapshot on what. It has no objects if rendering failed.
	Release  rehearse.Release
	Snapshot *snapshot.Snapshot
	Values   values.Effective
	// Sources holds the text of each layer that a finding points into, for report.TextOptions.
	Sources map[string][]byte

	rehearsed *rehearse.Result
	emptied   *rehearse.Result
	upgrade   bool
	want      *room.Want
}

// checker is one check. Its methods run on one goroutine.
type checker struct {
	Request
	snapshot *snapshot.Snapshot
	history  history
	// unseenHistory says that the release runs, and that its history is in a namespace that the snapshot does not show.
	unseenHistory bool
	others        *otherSources
	// world is the snapshot, once there has been a rehearsal.
	world *rehearse.World
	holds holds
	line  line
	// unreadValues are the request's Unread, and the values of the running revision if they matter and are unknown.
	unreadValues []cause.Gap
	// takenAsComplete says that the snapshot lacks the Namespace only because the deployment creates it.
	takenAsComplete bool
	// apiVersions is worked out once, for all renders.
	apiVersions []string
	live        *dryrun.Cluster
	images      *image.Check
	lookups     lookups
	secrets     conceal.Secrets
	// mutations are what the cluster's webhooks did to the pods of the first rehearsal.
	mutations dryrun.Mutations
}

// Run checks a deployment and changes nothing. What is wrong with the release is in the report;
// an error means that Berth could not check.
func Run(ctx context.Context, request Request) (*Result, error) {
	c, err := newChecker(ctx, request)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(explainWithin)
	first, err := c.renderRequested(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.play(ctx, first, c.live != nil); err != nil {
		return nil, err
	}
	c.warnOfStart(first)
	first.Add(first.rehearsed.Miswired(ctx)...)
	first.Add(parallel.Mismatches(c.Kinds, first.release.Rendered(), c.Namespace)...)
	if err := c.explain(ctx, first, deadline); err != nil {
		return nil, err
	}
	c.addDoubts(ctx, first)
	if err := c.offerWait(ctx, first); err != nil {
		return nil, err
	}
	worded := c.report(first)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &Result{
		Report: worded, Release: first.release, Snapshot: first.snapshot, Values: first.rendered.Values, Sources: c.sources(first, worded), rehearsed: first.rehearsed,
		upgrade: c.upgrades(), emptied: first.emptied, want: first.want,
	}, nil
}

func newChecker(ctx context.Context, request Request) (*checker, error) {
	c := &checker{Request: request, unreadValues: cause.FromUnchecked(request.Unread...), lookups: lookups{answers: map[[4]string]lookup{}}}
	c.images = c.Images.Begin(c.Namespace)
	if c.Kinds == nil {
		c.Kinds = kinds.Shipped()
	}
	if c.Manifests != nil {
		c.Applier = cmp.Or(c.Applier, rehearse.ApplierOf(c.Manifests))
	}
	c.Applier = cmp.Or[rehearse.Applier](c.Applier, rehearse.Helm{})
	if file, isFile := c.Cluster.(*snapshot.Snapshot); isFile && c.Options.CreateNamespace {
		if complete := file.BeforeNamespace(c.Namespace); complete != nil {
			c.Cluster, c.takenAsComplete = complete, true
		}
	}
	if err := c.readLine(ctx); err != nil {
		return nil, err
	}
	read, err := c.Cluster.Read(ctx, c.Namespace)
	if err != nil {
		return nil, err
	}
	if c.snapshot, err = atVersion(read, c.KubeVersion); err != nil {
		return nil, err
	}
	if err := c.chooseAction(ctx); err != nil {
		return nil, err
	}
	if c.Identity != nil {
		if c.live, err = dryrun.Connect(c.Identity); err != nil {
			return nil, err
		}
	}
	if !c.Resume || c.RollbackTo > 0 {
		c.readHistory()
	}
	return c, nil
}
