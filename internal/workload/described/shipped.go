package described

import (
	_ "embed"
	"sync"
)

//go:embed shipped.yaml
var shipped []byte

// Shipped are the descriptions that are part of Berth. Do not change them.
var Shipped = sync.OnceValue(func() []*Description {
	all, err := Parse(shipped)
	if err != nil {
		panic(err)
	}
	return all
})
