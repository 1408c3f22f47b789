package apiserver

import (
	"bytes"
	"encoding/gob"
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

var update = flag.Bool("update", false, "write mergeschema.gob anew")

func schemaOf(t *testing.T, converter managedfields.TypeConverter) *schema.Schema {
	pod, err := converter.ObjectToTyped(&corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}})
	if err != nil {
		t.Fatal(err)
	}
	return pod.Schema()
}

func TestMergeSchemaIsCurrent(t *testing.T) {
	current := schemaOf(t, applyconfigurations.NewTypeConverter(clientscheme.Scheme))
	if *update {
		var encoded bytes.Buffer
		if err := gob.NewEncoder(&encoded).Encode(current.Types); err != nil {
			t.Fatal(err)
		}
		mergeSchema = encoded.Bytes()
		if err := os.WriteFile("mergeschema.gob", mergeSchema, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !cmp.Equal(current.Types, schemaOf(t, builtInTypes()).Types, cmpopts.IgnoreUnexported(schema.Map{})) {
		t.Error("mergeschema.gob is stale: run go generate")
	}
}
