package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// request is one write on its way through the server. It gathers its Result as it goes.
type request struct {
	*Server
	Result
	kind    *kind
	at      key
	subject cause.Ref
	// manifest is what the client wrote, and nil for an object that a controller makes.
	manifest *unstructured.Unstructured
	// object and old are in the internal version. For a create, old is nil.
	object, old runtime.Object
	injected    injections
	// ungranted are the quota keys of accelerators that are refused before the quota is asked.
	ungranted []corev1.ResourceName
	// dropsUnknownFields lets the write go on without them, even where they block, to find what else it meets.
	dropsUnknownFields bool
}

func (r *request) locate(namespace, name string) {
	r.at = key{name: name}
	if r.kind.Namespaced {
		r.at.namespace = cmp.Or(namespace, r.namespace)
	}
	r.subject.Namespace = r.at.namespace
}

func (r *request) live() *entry {
	return r.find(r.kind.gvk.GroupKind(), r.at)
}

// add records a cause about the request's object. Every reply and refused value passes through here.
func (r *request) add(c cause.Cause) {
	if snapshot.IsPlaceholder(c.Detail) {
		c = c.With(cause.Note{Topic: cause.QuotesPlaceholder})
	}
	c.Object = r.subject
	r.Causes = append(r.Causes, c)
}

// stopped reports whether a cause so far keeps the object from being stored.
func (r *request) stopped() bool {
	return slices.ContainsFunc(r.Causes, func(c cause.Cause) bool { return c.Fails() && (c.Rule != cause.UnknownField || !r.dropsUnknownFields) })
}

// skip records a part of the request's object that cannot be checked.
func (r *request) skip(part cause.Part, reason cause.Reason) {
	r.AddGap(cause.Gap{Part: part, Object: r.subject, Reason: reason})
}

// reject records a refusal for which Kubernetes' own words are the best there are.
func (r *request) reject(rule cause.Simple, err error, fields ...string) {
	_, reason, found := strings.Cut(err.Error(), " is forbidden: ")
	if !found {
		reason = err.Error()
	}
	r.add(cause.Cause{Rule: rule, Detail: clip(reason), Fields: fields})
}

// context is what strategies and plugins expect of a request. The warnings that they send go to warned.
func (r *request) context(warned *warnings) context.Context {
	ctx := apirequest.WithRequestInfo(context.Background(), &apirequest.RequestInfo{
		IsResourceRequest: true,
		APIGroup:          r.kind.gvk.Group,
		APIVersion:        r.kind.gvk.Version,
		Resource:          r.kind.Resource.Resource,
		Namespace:         r.at.namespace,
		Name:              r.at.name,
	})
	ctx = apirequest.WithUser(apirequest.WithNamespace(ctx, r.at.namespace), r.user())
	return warning.WithWarningRecorder(ctx, cmp.Or(warned, &warnings{}))
}

// user is the controller that makes the object or, since a snapshot names no identity, a stand-in.
func (r *request) user() user.Info {
	if r.madeByController() {
		controller := strings.ToLower(metav1.GetControllerOfNoCopy(metaOf(r.object)).Kind) + "-controller"
		return &user.DefaultInfo{
			Name:   "system:serviceaccount:kube-system:" + strings.Replace(controller, "daemonset", "daemon-set", 1),
			Groups: []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", user.AllAuthenticated},
		}
	}
	return &user.DefaultInfo{Name: "helm", Groups: []string{user.AllAuthenticated}}
}

func (r *request) madeByController() bool {
	return r.manifest == nil && r.object != nil && metav1.GetControllerOfNoCopy(metaOf(r.object)) != nil
}

func (r *request) attributes() admission.Attributes {
	var options runtime.Object = &metav1.CreateOptions{}
	operation := admission.Create
	if r.old != nil {
		operation, options = admission.Update, &metav1.UpdateOptions{}
	}
	return admission.NewAttributesRecord(r.object, r.old, r.kind.gvk, r.at.namespace, r.at.name, r.kind.Resource, "", operation, options, false, r.user())
}

type warnings []string

func (w *warnings) AddWarning(_, text string) {
	*w = append(*w, text)
}

// clip keeps a quoted message to a length that a person can read.
func clip(text string) string {
	const limit = 500
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
