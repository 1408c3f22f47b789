package apiserver

import (
	"bytes"
	_ "embed"
	"encoding/gob"
	"sync"

	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// mergeSchema is client-go's schema for server-side apply, already parsed: reading its YAML
// would take longer than the rest of a check. A test fails when the two differ.
//
//go:generate go test -run TestMergeSchemaIsCurrent -update .
//go:embed mergeschema.gob
var mergeSchema []byte

func init() {
	// The type of a field's default of {}.
	gob.Register(map[any]any{})
}

var builtInTypes = sync.OnceValue(func() managedfields.TypeConverter {
	parser := &typed.Parser{}
	utilruntime.Must(gob.NewDecoder(bytes.NewReader(mergeSchema)).Decode(&parser.Schema.Types))
	return managedfields.NewSchemeTypeConverter(clientscheme.Scheme, parser)
})
