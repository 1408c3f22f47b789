package check

import (
	"fmt"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/textfile"
)

// ParseManifests reads a file of objects, in YAML or JSON, for Request.Manifests.
func ParseManifests(name string, data []byte) ([]rehearse.Object, error) {
	if len(data) > render.MaxOutput {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, render.MaxOutput>>20)
	}
	text, err := textfile.DecodeYAML("the file", data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	objects, err := parseObjects(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i := range objects {
		objects[i].File = name
	}
	return objects, nil
}

func parseObjects(manifest string) ([]rehearse.Object, error) {
	objects, err := snapshot.ParseManifest(manifest)
	for _, object := range objects {
		if render.TooDeep(object.Object) {
			return nil, fmt.Errorf("%s %s nests more than %d levels deep", object.GetKind(), object.GetName(), render.MaxDepth)
		}
	}
	return objects, err
}
