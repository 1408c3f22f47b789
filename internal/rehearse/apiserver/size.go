package apiserver

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-sh/berth/internal/report"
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
	needed := resource.NewQuantity(int64(size+1023)&^1023, resource.BinarySI).String()
	r.add(report.Finding{
		Code:       "api/too-large",
		Message:    fmt.Sprintf("%s is %s, and a cluster stores objects of up to 1536Ki", r.subject, needed),
		Shortfalls: []report.Shortfall{{Holder: "etcd", Resource: "object size", Needed: needed, Free: "1536Ki"}},
		Help:       "split the object, or keep its data in a volume or an image",
	})
}
