package snapshot

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"
)

// builtIn is what every cluster has, whether or not a snapshot lists it.
func (s *Snapshot) builtIn(kind schema.GroupKind, namespace string) byName {
	switch kind {
	case Namespace:
		return builtInNamespaces()[namespace]
	case ClusterRole:
		return builtInClusterRoles()[namespace]
	case ClusterRoleBinding:
		return builtInBindings()[namespace]
	case Role:
		return builtInRoles()[namespace]
	case PriorityClass:
		return builtInPriorities()[namespace]
	case ServiceAccount:
		return s.inEveryNamespace(kind, namespace, "default", map[string]any{})
	case ConfigMap:
		return s.inEveryNamespace(kind, namespace, "kube-root-ca.crt", map[string]any{"data": map[string]any{"ca.crt": ""}})
	}
	return nil
}

func (s *Snapshot) inEveryNamespace(kind schema.GroupKind, namespace, name string, content map[string]any) byName {
	if namespace == "" || s.Knows(Namespace, "") && s.Get(Namespace, "", namespace) == nil {
		return nil
	}
	return byName{name: named(kind, namespace, name, content)}
}

func named(kind schema.GroupKind, namespace, name string, content map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(kind.WithVersion("v1"))
	object.SetNamespace(namespace)
	object.SetName(name)
	if object.GetUID() == "" {
		identify(object)
	}
	return object
}

func fromTyped(kind schema.GroupKind, typed runtime.Object) *unstructured.Unstructured {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	utilruntime.Must(err)
	object := unstructured.Unstructured{Object: content}
	return named(kind, object.GetNamespace(), object.GetName(), content)
}

var builtInNamespaces = sync.OnceValue(func() byNamespace {
	all := byNamespace{}
	for _, name := range []string{"default", "kube-system", "kube-public", "kube-node-lease"} {
		namespace := named(Namespace, "", name, map[string]any{"status": map[string]any{"phase": "Active"}})
		namespace.SetLabels(map[string]string{"kubernetes.io/metadata.name": name})
		all.put(namespace)
	}
	return all
})

var builtInClusterRoles = sync.OnceValue(func() byNamespace {
	all := byNamespace{}
	for _, role := range slices.Concat(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()) {
		all.put(fromTyped(ClusterRole, &role))
	}
	return all
})

var builtInBindings = sync.OnceValue(func() byNamespace {
	all := byNamespace{}
	for _, binding := range slices.Concat(bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings()) {
		all.put(fromTyped(ClusterRoleBinding, &binding))
	}
	return all
})

var builtInRoles = sync.OnceValue(func() byNamespace {
	all := byNamespace{}
	for _, roles := range bootstrappolicy.NamespaceRoles() {
		for _, role := range roles {
			all.put(fromTyped(Role, &role))
		}
	}
	return all
})

var builtInPriorities = sync.OnceValue(func() byNamespace {
	all := byNamespace{}
	for _, class := range schedulingv1.SystemPriorityClasses() {
		all.put(fromTyped(PriorityClass, class))
	}
	return all
})
