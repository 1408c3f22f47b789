package wording

import "github.com/berth-sh/berth/internal/cause"

var describedReasons = map[cause.Reason]string{
	cause.OnlyDescribed:       "Berth has only a description of this kind, so it checked what the object states and not what its operator adds",
	cause.NothingDescribed:    "the object states none where the description of its kind says that they are",
	cause.RolloutNotDescribed: "the description of its kind does not say whether new pods start before the old ones stop",
	cause.EndNotShown:         "the snapshot lacks its status, so it may have ended and make no more",
	cause.PodsNotFound:        "Berth cannot tell which pods are its own, since the description of its kind has no podLabel",
}

var describedTopics = map[cause.Topic]string{
	cause.OperatorMayChangePods: "Berth has only a description of this kind, and its operator may make pods to which this does not apply",
}
