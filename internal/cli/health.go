package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// healthFlag takes one of the states of health.
type healthFlag instance.HealthState

func (h *healthFlag) String() string { return string(*h) }

func (*healthFlag) Type() string { return "state" }

func (h *healthFlag) Set(text string) error {
	if !slices.Contains(instance.HealthStates, instance.HealthState(text)) {
		return fmt.Errorf("use one of %s", strings.Join(healthStates(), ", "))
	}
	*h = healthFlag(text)
	return nil
}

func healthStates() (all []string) {
	for _, state := range instance.HealthStates {
		all = append(all, string(state))
	}
	return all
}

// healthCells are the HEALTH and READY columns of a list.
func healthCells(h instance.Health) (state, ready string) {
	if !h.Stale {
		return string(h.State) + wordIf(h.Interrupted, " (interrupted)", wordIf(len(h.Borrowed) > 0, " (borrows)", "")), fmt.Sprintf("%d/%d", h.Ready, h.Pods)
	}
	return "unknown (stale" + wordIf(h.LastState != "", ", was "+string(h.LastState), "") + ")", "?"
}

func describeHealth(r *remote, h instance.Health) string {
	text := string(h.State)
	switch {
	case h.Stale && h.LastState != "":
		text += fmt.Sprintf(" (stale; it was %s %s)", h.LastState, r.ago(h.CheckedAt))
	case h.Stale:
		text += " (stale)"
	case h.Pods > 0:
		text += fmt.Sprintf(", %d of %s ready", h.Ready, report.Count(h.Pods, "pod"))
	}
	if h.UnfinishedJobs > 0 && !h.Stale {
		text += ", " + report.Count(h.UnfinishedJobs, "unfinished Job")
	}
	for _, loan := range h.Borrowed {
		text += ", on " + wording.Borrowed(corev1.ResourceName(loan.Resource), *resource.NewQuantity(int64(loan.Amount), resource.DecimalSI))
	}
	return text + wordIf(h.Reason != "", ": "+h.Reason, "")
}

func isBroken(h instance.Health) bool {
	return h.State == instance.Degraded || h.State == instance.Missing
}

// atRest is true once there is nothing left to wait for.
func atRest(i instance.Instance) bool {
	h := i.Health
	return !i.Busy() && (i.Status == instance.Failed || isBroken(h) || h.State == instance.Completed || h.State == instance.HealthStopped ||
		h.State == instance.Healthy && h.UnfinishedJobs == 0)
}

// awaitRest follows an instance until its workloads are ready and its Jobs have ended, or it breaks.
// Jobs run on while their cluster cannot be seen, so only without any does it give up on that.
func awaitRest(r *remote, current instance.Instance) (instance.Instance, error) {
	progress := newProgressLine(r.cmd.ErrOrStderr())
	defer progress.end()
	heard, known := time.Now(), time.Now()
	for pause := 100 * time.Millisecond; !atRest(current); pause = min(pause*5/4, 2*time.Second) {
		if h := current.Health; h.State != instance.Unknown || h.UnfinishedJobs > 0 {
			known = time.Now()
		} else if time.Since(known) > maxOutage {
			return current, fmt.Errorf("the health of %s is %s", current.Name, describeHealth(r, h))
		}
		shown := current.Health
		shown.LastState = "" // Its age would make each line a new one.
		progress.show(describeHealth(r, shown))
		select {
		case <-r.ctx.Done():
			return current, fmt.Errorf("stopped waiting, but %s goes on: see `berth status %[1]s`", current.Name)
		case <-time.After(pause):
		}
		next, err := client.Get[instance.Instance](r.ctx, r.Client, r.instancePath())
		switch status := client.StatusOf(err); {
		case err == nil:
			current, heard = next, time.Now()
		case status > 0 && status < http.StatusInternalServerError, time.Since(heard) > maxOutage:
			return current, err
		}
	}
	return current, nil
}
