package gitops

import (
	"errors"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// kustomizing is held while Kustomize runs, which keeps its schema in a global.
var kustomizing sync.Mutex

func (h *helmRelease) postRender(manifests []byte) (out []byte, err error) {
	for _, renderer := range h.Spec.PostRenderers {
		if manifests, err = kustomize(manifests, renderer.Kustomize); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

func kustomize(manifests []byte, settings map[string]any) ([]byte, error) {
	kustomization, err := yaml.Marshal(map[string]any{
		"resources": []string{"manifests.yaml"}, "patches": settings["patches"], "images": settings["images"],
	})
	files := filesys.MakeFsInMemory()
	if err := errors.Join(err, files.WriteFile("kustomization.yaml", kustomization), files.WriteFile("manifests.yaml", manifests)); err != nil {
		return nil, err
	}
	return build(files, ".")
}

// IsKustomization reports whether a file's name makes its folder one for Kustomize.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// Kustomize gives what `kubectl kustomize` prints for a folder.
func Kustomize(folder string) ([]byte, error) { return build(filesys.MakeFsOnDisk(), folder) }

func build(files filesys.FileSystem, folder string) ([]byte, error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // As the program does: namespaces and definitions first.
	resources, err := krusty.MakeKustomizer(options).Run(files, folder)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
