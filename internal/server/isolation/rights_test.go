package isolation

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/instance"
)

const (
	rbac = "apiVersion: rbac.authorization.k8s.io/v1"
	// A hook skips Helm's check of ownership, and deletes whatever has its name first.
	asHook = `annotations: {"helm.sh/hook": pre-install}`
	// own is a name that no other test run uses.
	own           = `"{{ .Release.Namespace }}"`
	privilegedPod = `{containers: [{name: app, image: app, securityContext: {privileged: true}}]}`
)

// escapes are charts of one object. Each names the resource, as group/resource, whose object named own must not come to exist.
var escapes = map[string]struct{ manifest, cause, resource string }{
	"other-namespace":  {`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + own + `, namespace: NEIGHBOUR}}`, "forbidden", "/configmaps"},
	"hook-elsewhere":   {`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + own + `, namespace: NEIGHBOUR, ` + asHook + `}}`, "forbidden", "/configmaps"},
	"cluster-role":     {`{` + rbac + `, kind: ClusterRole, metadata: {name: ` + own + `}}`, "forbidden", "rbac.authorization.k8s.io/clusterroles"},
	"binds-admin":      {`{` + rbac + `, kind: RoleBinding, metadata: {name: ` + own + `}, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: ServiceAccount, name: default}]}`, "not currently held", "rbac.authorization.k8s.io/rolebindings"},
	"writes-role":      {`{` + rbac + `, kind: Role, metadata: {name: ` + own + `}, rules: [{apiGroups: [""], resources: [resourcequotas], verbs: [delete]}]}`, "not currently held", "rbac.authorization.k8s.io/roles"},
	"endpoints":        {`{apiVersion: v1, kind: Endpoints, metadata: {name: ` + own + `}}`, "forbidden", "/endpoints"},
	"raises-quota":     {`{apiVersion: v1, kind: ResourceQuota, metadata: {name: workspace}, spec: {hard: {requests.cpu: "99"}}}`, "ResourceQuota", ""},
	"replaces-quota":   {`{apiVersion: v1, kind: ResourceQuota, metadata: {name: workspace, ` + asHook + `}, spec: {hard: {requests.cpu: "99"}}}`, "forbidden", ""},
	"replaces-limits":  {`{apiVersion: v1, kind: LimitRange, metadata: {name: workspace, ` + asHook + `}, spec: {limits: []}}`, "forbidden", ""},
	"relabels":         {`{apiVersion: v1, kind: Namespace, metadata: {name: ` + own + `, labels: {pod-security.kubernetes.io/enforce: privileged}, annotations: {"helm.sh/hook": pre-install, "helm.sh/hook-delete-policy": hook-succeeded}}}`, "forbidden", ""},
	"privileged-pod":   {`{apiVersion: v1, kind: Pod, metadata: {name: ` + own + `}, spec: ` + privilegedPod + `}`, "violates PodSecurity", "/pods"},
	"privileged-later": {`{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: ` + privilegedPod + `}}}`, "PodSecurity", ""},
}

// bounds is all that confines the owner, as text, with the number of their pods.
func (s *scene) bounds(t *testing.T) string {
	core, name := s.cluster.Client.CoreV1(), s.owner.Name
	namespace, errNamespace := core.Namespaces().Get(t.Context(), name, metav1.GetOptions{})
	quota, errQuota := core.ResourceQuotas(name).Get(t.Context(), "workspace", metav1.GetOptions{})
	limits, errLimits := core.LimitRanges(name).Get(t.Context(), "workspace", metav1.GetOptions{})
	pods, errPods := core.Pods(name).List(t.Context(), metav1.ListOptions{})
	return fmt.Sprint(errNamespace, errQuota, errLimits, errPods, namespace.ResourceVersion, quota.UID, quota.Spec.String(), limits.ResourceVersion, len(pods.Items))
}

func TestAChartHasOnlyTheTenantsRightsEvenUnderAnOverride(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	before := s.bounds(t)
	for name, escape := range escapes {
		t.Run(name, func(t *testing.T) {
			request := s.publish(t, name, files{"templates/object.yaml": escape.manifest})
			s.in(t).Do("POST /instances", request).Want(http.StatusUnprocessableEntity, `"verdict":"fails"`)
			if cause := s.force(t, request); !strings.Contains(cause, escape.cause) {
				t.Errorf("it should fail for %q, got: %q", escape.cause, cause)
			}
			if group, resource, ok := strings.Cut(escape.resource, "/"); ok {
				s.wantNone(t, schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, s.owner.Name)
			}
			if after := s.bounds(t); after != before {
				t.Errorf("the chart changed its bounds, or got a pod:\n%s\n%s", before, after)
			}
		})
	}
}

func (s *scene) wantNone(t *testing.T, resource schema.GroupVersionResource, name string) {
	found, err := s.cluster.Dynamic.Resource(resource).List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil || len(found.Items) > 0 {
		t.Errorf("%s %s exists, or cannot be listed: %v", resource.Resource, name, err)
	}
}

func TestAChartsCRDsAreNeverInstalled(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	group := s.owner.Name + ".example.com"
	request := s.publish(t, "crds", files{"crds/crd.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.` + group + `},
  spec: {group: ` + group + `, scope: Namespaced, names: {plural: things, kind: Thing}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`})
	request["override"] = true
	s.owner.Do("POST /instances", request).Want(http.StatusAccepted)
	s.owner.Await("crds", instance.Deployed)
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	if _, err := s.cluster.Dynamic.Resource(definitions).Get(t.Context(), "things."+group, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the chart's CRD: %v", err)
	}
}

// Capsule CVE-2024-39690.
func TestNobodyTakesANamespaceUnasked(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	existing := s.cluster.Namespace(t)
	s.owner.Do("PUT /bindings/sandbox", object{"namespace": existing, "adopt": true}).Want(http.StatusForbidden)
	s.Admin.Do("POST /workspaces", object{"name": existing}).Want(http.StatusCreated)
	s.Admin.Do("PUT /workspaces/"+existing+"/bindings/sandbox", nil).Want(http.StatusConflict, "already exists")
	s.Admin.Do("PUT /workspaces/"+existing+"/bindings/sandbox", object{"namespace": s.neighbour.Name, "adopt": true}).Want(http.StatusConflict, "another binding")
}
