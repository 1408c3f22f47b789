package wording

import (
	"strings"

	"github.com/berth-sh/berth/internal/cause"
)

var operatorRules = map[cause.Simple]text{
	cause.OperatorIgnoresChange: {
		message: "the operator of {object} does not apply this change to the cluster that runs",
		remedy:  "change the RayCluster itself, or delete it when you are ready, and the operator makes a new one",
	},
	cause.OperatorDoesNotRerun: {
		message: "{object} has started already, and its operator does not run it again with the change", remedy: "give it a new name, or delete it first",
	},
	cause.OperatorLeavesPods: {
		message: "the operator of {object} leaves the old pods of group {detail} running, and they keep their room",
		remedy:  "scale the group to 0 in an upgrade of its own first, or delete its pods afterwards",
	},
	cause.GroupsNotUpdated:  {message: "the partition of {object} leaves groups on the old template", remedy: "lower the partition when you are ready"},
	cause.OperatorJobFailed: {message: "{object} has failed before, and its operator does not run it again", remedy: "give it a new name, or delete it first"},
	cause.OperatorSuspended: {message: "{object} is suspended, so it has no pods until something resumes it", remedy: "unset suspend when it is to run"},
	cause.MissingCluster:    {message: "{object} selects {related}, which does not exist", remedy: "create that cluster first, or give the job a rayClusterSpec"},
	cause.NameMayBeTooLong: {
		message: "the name of {object} may be too long for a label of its pods", remedy: "use a name of at most {detail} characters",
	},
	cause.PodsTakeTurns: {
		message: "the pods of a Job {detail} of {object} have no room to run all at once", remedy: "if they wait for each other, as in distributed training, ask for fewer or smaller pods",
		notes: []string{"the Job completes only if its first pods can end while the others wait for quota or nodes"},
	},
}

var operatorTopics = map[cause.Topic]string{
	cause.KeptToDomain:       "each group needs the nodes of one value of label {detail} to itself",
	cause.NoDomain:           "each group needs the nodes of one value of label {detail} to itself, but no node has that label",
	cause.AutoscalerInHead:   "for Ray's autoscaler, KubeRay adds a container to the head, which requests {detail}",
	cause.SecondCluster:      "KubeRay starts a second cluster beside the first, and removes the first only once the second serves",
	cause.SucceedsWithoutSet: "the success policy is met without these pods",
}

var refusers = map[cause.Refuser]string{
	cause.ByController: "the operator of {object} will not run it: ",
	cause.ByWebhook:    "the webhook of its operator refuses {object}: ",
}

var constraints = map[cause.Constraint]string{
	cause.FieldRequired:         "{field} must be set",
	cause.FieldForbidden:        "{field} is not supported here",
	cause.FieldNeeds:            "{field} needs {bound}",
	cause.FieldExcludes:         "{field} cannot be used together with {bound}",
	cause.FieldMustBe:           "{field} must be {bound}",
	cause.FieldAtLeast:          "{field} must be at least {bound}",
	cause.FieldAtMost:           "{field} must be at most {bound}",
	cause.FieldAtMostCharacters: "{field} may have at most {bound} characters",
	cause.FieldDivides:          "{field} must divide {bound}",
	cause.FieldMatches:          "{field} must match {bound}",
	cause.FieldNotBothZero:      "{field} and {bound} cannot both come to 0",
	cause.FieldNotAmount:        "{field} must be a number from 0, or a percentage up to 100%",
	cause.FieldNotYAML:          "{field} must be a YAML map",
	cause.FieldRepeats:          "{field} has the name {bound}, which is taken",
	cause.FieldMakesBadName:     "{field} leads to the name {bound}, which is no DNS label of at most 63 characters",
	cause.FieldNamesNothing:     "{field} names {bound}, which is not among those that it may name",
	cause.FieldNeedsPort:        "{field} must have a port named {bound}",
	cause.FieldNeedsMount:       "{field} names the volume {bound}, which no container mounts",
}

func (s sentence) operator() (t text) {
	rule, ok := s.Rule.(cause.OperatorRefuses)
	if !ok {
		return t
	}
	t.message = strings.NewReplacer("{object}", named(s.Object), "{field}", s.Fields[0], "{bound}", s.Detail).Replace(refusers[rule.By] + constraints[rule.Constraint])
	if rule.By == cause.ByController {
		t.notes = []string{"the cluster stores the resource all the same, so Helm may report success"}
	}
	return t
}
