package rehearse_test

import (
	"slices"
	"testing"
)

func TestAJobSet(t *testing.T) {
	const turns = "warning schedule/takes-turns"
	one := jobSet("", 2, 2)
	second := func(spec, job string, cpu int) string {
		return with(jobSet(spec, 1, 2), "}}}],", "}}}, {name: k, template: {spec: {template: "+template(cpu)+"}}, "+job+"}],")
	}
	suspended := []string{with(jobSet("suspend: true", 2, 2), "terminalState: Completed", "")}
	tolerant := with(one, "{containers", "{tolerations: [{operator: Exists}], containers")
	runOperatorCases(t, map[string]operatorCase{
		"fits":                        {"8", nil, one, ""},
		"has Jobs that take turns":    {"4", nil, one, ""},
		"has pods that take turns":    {"2", nil, one, turns},
		"has no room for a pod":       {"1", nil, one, exceeded},
		"has too many Jobs":           {`8", count/jobs.batch: "2`, nil, jobSet("", 3, 1), exceeded},
		"has an invalid Job":          {"8", nil, with(one, "completions: 2, ", ""), "error api/invalid"},
		"has the longest name":        {"8", nil, withLongName(one, 51), ""},
		"has too long a name":         {"8", nil, withLongName(one, 52), refused},
		"waits for an earlier Job":    {"4", nil, second("", "dependsOn: [{name: j, status: Complete}]", 4), ""},
		"waits for one that is stuck": {"1", nil, second("startupPolicy: {startupPolicyOrder: InOrder}", "", 1), exceeded},
		"waits for an unknown Job":    {"8", nil, second("", "dependsOn: [{name: x, status: Ready}]", 1), refused},
		"needs a Job that cannot run": {"99", nil, second("", "", 20), "error schedule/resources"},
		"succeeds without that Job":   {"99", nil, second("successPolicy: {operator: All, targetReplicatedJobs: [j]}", "", 20), "warning schedule/resources"},
		"has an unknown coordinator":  {"8", nil, jobSet("coordinator: {replicatedJob: x}", 2, 2), refused},
		"has rules without names":     {"8", nil, jobSet("failurePolicy: {rules: [{action: FailJobSet}, {action: RestartJobSet}]}", 2, 2), ""},
		"is suspended":                {"8", nil, jobSet("suspend: true", 2, 2), "unchecked, warning schedule/gated"},
		"has a Job with a queue":      {"8", nil, with(one, "template: {", "template: {metadata: {labels: {kueue.x-k8s.io/queue-name: q}}, "), "unchecked"},

		"has completed":                  {"0", []string{one}, one, ""},
		"has failed":                     {"0", []string{with(one, "Completed", "Failed")}, one, "warning upgrade/job-failed"},
		"cannot change":                  {"8", []string{one}, jobSet("", 2, 1), immutable},
		"cannot grow":                    {"8", []string{one}, with(one, "parallelism: 2", "parallelism: 3"), immutable},
		"cannot get a toleration":        {"8", []string{one}, tolerant, immutable},
		"gets one while it is suspended": {"8", suspended, with(tolerant, "{replicatedJobs", "{suspend: false, replicatedJobs"), ""},
		"cannot change even then":        {"8", suspended, jobSet("suspend: false", 2, 1), immutable},
		"is resumed without room":        {"1", suspended, jobSet("suspend: false", 2, 2), exceeded},
	})
}

func TestEachJobOfAJobSetGetsADomainInTurn(t *testing.T) {
	for key, want := range map[string]string{"rack": "", "row": "error schedule/pod-affinity"} {
		set := with(jobSet("", 3, 1), "{name: a", "{annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: "+key+"}, name: a")
		expect(t, run(t, cluster(t, slices.Concat(operators, racks("abab"))...), manifests(t, set)), want)
	}
}
