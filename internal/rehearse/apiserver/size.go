package apiserver

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// maxObjectSize is etcd's default limit on a request.
const maxObjectSize = 3 << 19

func (r *request) checkSize(versioned runtime.Object) {
	var size int
	if protobuf, ok := versioned.(interface{ Size() int }); ok && r.kind.gvk.GroupKind() != snapshot.CRD {
		size = protobuf.Size()
	} else if text, err := json.Marshal(versioned); err == nil {
		size = len(text)
	}
	if size <= maxObjectSize {
		return
	}
	r.add(cause.Cause{Rule: cause.ObjectTooLarge, Shortfalls: []cause.Shortfall{{
		Holder: cause.Ref{Name: "etcd"}, Resource: "object size",
		Needed: *resource.NewQuantity(int64(size+1023)&^1023, resource.BinarySI), Free: *resource.NewQuantity(maxObjectSize, resource.BinarySI),
	}}})
}
