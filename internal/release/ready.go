package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/rehearse"
)

// steadyTime is how long a state must last to count. An operator or Kueue takes a moment to act on what was applied.
const steadyTime = 2 * time.Second

// awaitReady is Helm's wait, with two differences. Operators' resources are judged by their pods, where Helm would be
// satisfied too soon or never. And a release that lacks only its turn in a queue is done, since that may take days.
func (c cluster) awaitReady(objects kube.ResourceList) error {
	a := c.attempt
	helms := objects.Filter(func(info *resource.Info) bool {
		kind := a.kinds.Of(objectOf(info))
		return kind == nil || !kind.Custom() || kind.Status == nil
	})
	operated := len(helms) < len(objects) || slices.ContainsFunc(objects, func(info *resource.Info) bool { return rehearse.MayMakePods(objectOf(info)) })
	if _, hasKueue := a.served(kueueWorkload); !operated && !hasKueue {
		return c.helmWait(a.ctx, helms)
	}
	running, err := diagnose.Open(a.config, a.kinds, a.Namespace, a.Name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	start := func(objects kube.ResourceList) <-chan error {
		ended := make(chan error, 1)
		go func() { ended <- c.helmWait(ctx, objects) }()
		return ended
	}
	rest := a.apartFromQueues(objects)
	return (&readiness{attempt: a, running: running, operated: operated}).await(start(helms), func() <-chan error { return start(rest) })
}

// readiness watches a release beside Helm.
type readiness struct {
	*attempt
	running            *diagnose.Release
	operated, helmDone bool
	// restDone says that Helm's wait has ended for what no queue holds up.
	restDone bool
}

// ending is how the wait would end now.
type ending struct {
	reached          bool
	waiting, failure string
}

func (r *readiness) await(helm <-chan error, awaitRest func() <-chan error) error {
	var last ending
	var rest <-chan error
	start, since := time.Now(), time.Now()
	for {
		select {
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		case err := <-helm:
			if r.helmDone = true; err != nil || !r.operated {
				return err
			}
		case err := <-rest:
			if r.restDone = true; err != nil {
				return err
			}
		case <-time.After(min(time.Second+time.Since(start)/30, 5*time.Second)):
		}
		awaited, queued, err := r.running.Awaited(r.ctx)
		if err != nil {
			continue // A cluster that is away ends the attempt by itself.
		}
		if queued && rest == nil {
			rest = awaitRest()
		}
		switch now := r.judge(awaited, queued); {
		case now != last:
			last, since = now, time.Now()
		case !now.reached || time.Since(since) < steadyTime:
		case now.failure != "":
			return errors.New(now.failure)
		default:
			r.waiting = now.waiting
			return nil
		}
	}
}

func (r *readiness) judge(awaited []diagnose.Awaited, queued bool) ending {
	var waiting []string
	for _, w := range awaited {
		if w.Custom && w.Failure != "" {
			return ending{reached: true, failure: fmt.Sprintf("%s failed: %s", w.Object, w.Failure)}
		}
		if w.Queue != "" {
			waiting = append(waiting, fmt.Sprintf("%s in LocalQueue %s", w.Object, w.Queue))
		}
	}
	// Helm would go on waiting for a queued Job to complete, and for the volumes of pods that are not admitted.
	if queued && len(waiting) == len(awaited) {
		return ending{reached: r.restDone, waiting: strings.Join(waiting, ", ")}
	}
	return ending{reached: r.helmDone && !slices.ContainsFunc(awaited, func(w diagnose.Awaited) bool { return w.Custom })}
}
