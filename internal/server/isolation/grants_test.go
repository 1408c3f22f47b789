package isolation

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// deployment has an account of its own, so that a dry run cannot try its pod as it is.
func deployment(limits, spec string) string {
	return `{apiVersion: v1, kind: ServiceAccount, metadata: {name: "{{ .Release.Name }}"}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: "{{ .Release.Name }}"}, spec: {selector: {matchLabels: {app: "{{ .Release.Name }}"}},
  template: {metadata: {labels: {app: "{{ .Release.Name }}"}}, spec: {serviceAccountName: "{{ .Release.Name }}",
    containers: [{name: app, image: app, resources: {limits: {` + limits + `} } }], ` + spec + `} } } }`
}

func (s *scene) grant(quota, grants object) {
	s.owner.As(s.Admin).Do("PUT /bindings/sandbox", object{"quota": quota, "grants": grants}).Want(http.StatusOK)
}

// outcome is a check's verdict, followed by the codes of its errors and warnings.
func outcome(w servertest.Workspace, request object) (string, report.Report) {
	var checked report.Report
	w.Do("POST /checks", request).Want(http.StatusOK).Into(&checked)
	words := []string{string(checked.Verdict)}
	for _, finding := range checked.Findings {
		if finding.Severity != report.Note {
			words = append(words, string(finding.Code))
		}
	}
	return strings.Join(words, " "), checked
}

func awaitOutcome(t *testing.T, w servertest.Workspace, request object, want string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		if got, checked := outcome(w, request); got != want {
			return fmt.Errorf("want %s, got %+v", want, checked)
		}
		return nil
	})
}

func TestWhatWasNotGrantedIsPredictedAndRefusedEvenUnderAnOverride(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		manifest, code, command string
		quota, grants           object
	}{
		"gpu":      {deployment("nvidia.com/gpu: 1", ""), "quota/not-granted", "nvidia.com/gpu", object{"nvidia.com/gpu": "1"}, nil},
		"priority": {deployment("", "priorityClassName: system-cluster-critical"), "security/priority-class", "--priority-class", nil, object{"priorityClasses": []string{"system-cluster-critical"}}},
		"taints":   {deployment("", "tolerations: [{operator: Exists}]"), "security/toleration", "--taint '*'", nil, object{"taints": []string{"*"}}},
		"node":     {deployment("", "nodeName: node-1"), "security/node-name", "--node-name", nil, object{"nodeName": true}},
		"address": {`{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}], externalIPs: [203.0.113.7]}}`,
			"security/external-ip", "--external-ip", nil, object{"externalIPs": []string{"203.0.113.7"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			request := s.publish(t, name, files{"templates/app.yaml": c.manifest})
			if got, checked := outcome(s.owner, request); got != "fails "+c.code || !strings.Contains(checked.Findings[0].CommandLine, c.command) {
				t.Errorf("want %s alone, with the command: %+v", c.code, checked)
			}
			if cause := s.force(t, request); !strings.Contains(cause, "workspace "+s.owner.Name) {
				t.Errorf("the cluster should refuse it, got: %q", cause)
			}
			if pods, err := s.cluster.Client.CoreV1().Pods(s.owner.Name).List(t.Context(), metav1.ListOptions{}); err != nil || len(pods.Items) > 0 {
				t.Errorf("it got a pod: %v", err)
			}
			s.owner.Uninstall(name)

			s.owner.Do("PUT /bindings/sandbox", object{"grants": object{"nodeName": true}}).Want(http.StatusForbidden)
			s.grant(orEmpty(c.quota), orEmpty(c.grants))
			awaitOutcome(t, s.owner, request, "runs")
			s.owner.Do("POST /instances", request).Want(http.StatusAccepted)
			s.owner.Await(name, instance.Deployed)

			s.grant(object{}, object{})
			s.owner.Do("POST /instances/"+name+"/stop", nil).Want(http.StatusAccepted)
			s.owner.Await(name, instance.Stopped)
			s.owner.Uninstall(name)
		})
	}
}

func orEmpty(o object) object {
	if o == nil {
		return object{}
	}
	return o
}

// Flux's default install offers its kinds to editors, and its controllers act on them as cluster-admin.
func TestAnOperatorsKindNeedsAGrantAndCanBeUninstalledWithoutOne(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.owner.Name + ".example.com"
	s.cluster.Define(t, "Widget."+group)
	s.cluster.Apply(t, "", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: `+group+`, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}},
  rules: [{apiGroups: [`+group+`], resources: [widgets], verbs: ["*"]}]}`)
	command := fmt.Sprintf("berth workspace grant %s --kind widgets.%s", s.owner.Name, group)
	role := s.publish(t, "role", files{"templates/app.yaml": `{` + rbac + `, kind: Role, metadata: {name: a}, rules: [{apiGroups: [` + group + `], resources: [widgets], verbs: [get]}]}`})
	s.owner.Do("POST /instances", role).Want(http.StatusUnprocessableEntity, "access/escalation", command)
	request := s.publish(t, "widget", files{"templates/app.yaml": deployment("", "") + "\n---\n{apiVersion: " + group + "/v1, kind: Widget, metadata: {name: a}}"})
	s.owner.Do("POST /instances", request).Want(http.StatusUnprocessableEntity, "access/forbidden", command)

	s.grant(object{}, object{"kinds": []string{"widgets." + group}})
	awaitOutcome(t, s.owner, request, "runs")
	s.neighbour.Do("POST /instances", request).Want(http.StatusUnprocessableEntity, "access/forbidden")
	s.owner.Do("POST /instances", request).Want(http.StatusAccepted)
	s.owner.Await("widget", instance.Deployed)

	s.grant(object{}, object{})
	s.owner.Do("GET /bindings/sandbox", nil).Want(http.StatusOK, command)
	s.owner.Do("PUT /instances/widget", request).Want(http.StatusUnprocessableEntity, "access/forbidden")
	s.owner.Do("POST /instances/widget/stop", nil).Want(http.StatusAccepted)
	s.owner.Await("widget", instance.Stopped)
	widgets := schema.GroupVersionResource{Group: group, Version: "v1", Resource: "widgets"}
	if _, err := s.cluster.Dynamic.Resource(widgets).Namespace(s.owner.Name).Get(t.Context(), "a", metav1.GetOptions{}); err != nil {
		t.Errorf("after a stop: %v", err)
	}
	s.owner.Uninstall("widget")
	s.wantNone(t, widgets, "a")
}

func TestOnlyOneWorkspaceGetsAHost(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	host := s.owner.Name + ".example.com"
	// The hook holds each install up, so that neither Ingress exists while the other request is checked.
	request := s.publish(t, "site", files{"templates/app.yaml": `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: site}, spec: {rules: [{host: ` + host + `}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: first, ` + asHook + `}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]} } } }`})
	request["override"] = true
	teams, answers := []servertest.Workspace{s.owner, s.neighbour}, make([]servertest.Response, 2)
	var group sync.WaitGroup
	for i, team := range teams {
		group.Go(func() { answers[i], _ = team.Try("POST /instances", request) })
	}
	group.Wait()
	if answers[0].Status != http.StatusAccepted {
		slices.Reverse(teams)
		slices.Reverse(answers)
	}
	winner, loser := teams[0], teams[1]
	answers[0].Want(http.StatusAccepted)
	winner.Await("site", instance.Deployed)
	for _, refusal := range []servertest.Response{answers[1], loser.Do("POST /instances", request)} {
		body := strings.ReplaceAll(refusal.Want(http.StatusUnprocessableEntity, "security/host-taken", host).Body, host, "")
		if strings.Contains(body, winner.Name) {
			t.Errorf("the refusal names the holder: %s", body)
		}
	}
	awaitOutcome(t, loser, request, "fails security/host-taken")
	awaitOutcome(t, winner, request, "runs")

	loser.As(s.Admin).Do("PUT /bindings/sandbox", object{"grants": object{"hosts": []string{host}}}).Want(http.StatusOK)
	awaitOutcome(t, loser, request, "runs")
	loser.As(s.Admin).Do("PUT /bindings/sandbox", object{}).Want(http.StatusOK)
	winner.Uninstall("site")
	awaitOutcome(t, loser, request, "runs")
}

func TestAChartWithANetworkPolicyAndANodePortDeploys(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	request := s.publish(t, "db", files{"templates/app.yaml": deployment("", "") + `
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: db}, spec: {podSelector: {}, ingress: [{ports: [{port: 5432}]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: NodePort, selector: {app: db}, ports: [{port: 8080}]}}`})
	if got, checked := outcome(s.owner, request); got != "runs" || !strings.Contains(fmt.Sprint(checked.Findings), "security/network-narrowed") {
		t.Errorf("it should run, with a note: %+v", checked)
	}
	s.owner.Do("POST /instances", request).Want(http.StatusAccepted)
	s.owner.Await("db", instance.Deployed)
	s.owner.Do("PUT /instances/db", request).Want(http.StatusAccepted)
	s.owner.Await("db", instance.Deployed)
	if diagnosis := s.owner.Do("GET /instances/db/diagnostics", nil).Want(http.StatusOK).Body; strings.Contains(diagnosis, "run/drift") {
		t.Errorf("the narrowing is taken for drift: %s", diagnosis)
	}
	policies := s.cluster.Client.NetworkingV1().NetworkPolicies(s.owner.Name)
	if stored, err := policies.Get(t.Context(), "db", metav1.GetOptions{}); err != nil || len(stored.Spec.Ingress[0].From) == 0 {
		t.Errorf("the chart's policy admits everyone: %v", err)
	}
	sandboxtest.Eventually(t, func() error {
		_, err := policies.Get(t.Context(), "workspace-service-db", metav1.GetOptions{})
		return err
	})
	s.owner.Uninstall("db")
}
