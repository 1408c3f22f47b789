package wording

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

var deviceRules = map[cause.Simple]text{
	cause.MissingResourceClaim: {message: "{object} claims devices through {related}, which does not exist", remedy: "create it, or name one that exists"},
	cause.MissingDeviceClass: {
		message: "{object} claims devices of {related}, which does not exist", remedy: "name a class that exists", grant: "ask an admin to install the driver",
	},
	cause.DeviceRequestFails: {
		message: "the scheduler cannot allocate the devices that {object} claims", notes: []string{"{detail}"},
		remedy: "correct the request; a selector must not fail on any device of its class",
	},
}

var deviceTopics = map[cause.Topic]string{
	cause.DevicesConstrained: "{object} also constrains its devices by attribute {detail}",
	cause.ClaimInUse:         "{object} has its devices already, so all its pods must run where those are",
	cause.OtherDeviceClass:   "the cluster has {object}",
}

var deviceParts = map[cause.Part]string{cause.DeviceAllocation: "the allocation of devices"}

var deviceReasons = map[cause.Reason]string{
	cause.BetaDeviceAPI:        "Berth allocates devices only through resource.k8s.io/v1",
	cause.AllocationTooCostly:  "a claim leaves too many combinations of devices to try",
	cause.SkipsAllocation:      "a pod with a claim names its node, so no scheduler allocates its devices",
	cause.DriverMayPublish:     "the release brings {related}, and its driver may yet publish devices",
	cause.OperatorMayMakeClaim: "an operator may yet make {related}",
}

func (s sentence) scarceDevices(u cause.Unschedulable) text {
	t := s.filled(simple[u.Filter])
	var classes []string
	for _, short := range u.Devices {
		if t.notes = append(t.notes, deviceNote(short)); !slices.Contains(classes, short.Class) {
			classes = append(classes, short.Class)
		}
	}
	if len(classes) > 0 && u.Filter == cause.NodesLackDevices {
		t.message = fmt.Sprintf("no node has the %s devices free that %s claims", Enumerate(classes), named(s.Object))
		if u.IfEmpty || !slices.ContainsFunc(u.Devices, func(short cause.DeviceShortage) bool { return short.Matching > 0 }) {
			t.message = fmt.Sprintf("no node has the %s devices that a pod of %s claims", Enumerate(classes), named(s.Object))
		}
	}
	return t
}

func deviceNote(short cause.DeviceShortage) string {
	asker, amount := "resource "+short.Request, report.Count(int(short.Count), "device")
	if short.Source != (cause.Ref{}) {
		asker = fmt.Sprintf("request %s of %s", short.Request, named(short.Source))
	}
	if short.Count == 0 {
		amount = "all of a node's devices"
	}
	note := fmt.Sprintf("%s asks for %s of class %s; ", asker, amount, short.Class)
	switch {
	case short.InClass == 0:
		return note + "no ResourceSlice offers any"
	case short.Matching == 0:
		note += fmt.Sprintf("its selectors match none of the cluster's %d", short.InClass)
		for _, name := range slices.Sorted(maps.Keys(short.Largest)) {
			note += fmt.Sprintf("; the largest %s is %s", name, new(short.Largest[name]))
		}
		return note
	case short.Node == "":
		return note + fmt.Sprintf("the cluster has %d that match, but not on a node that the pod could use", short.Matching)
	}
	note += fmt.Sprintf("the closest node, %s, has %d of %d that match free", short.Node, short.Free, short.OnNode)
	if short.Outside > 0 {
		note += fmt.Sprintf(", and claims outside this workspace hold %d there", short.Outside)
	}
	return note
}
