package gitops

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// kustomizing is held while Kustomize runs, which keeps its schema in a global.
var kustomizing sync.Mutex

func (h *helmRelease) postRender(manifests []byte) (out []byte, err error) {
	for _, renderer := range h.Spec.PostRenderers {
		if manifests, err = kustomize(manifests, cmp.Or(renderer.Kustomize, &helmv2.Kustomize{})); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

func kustomize(manifests []byte, settings *helmv2.Kustomize) ([]byte, error) {
	kustomization, err := yaml.Marshal(map[string]any{
		"resources": []string{"manifests.yaml"}, "patches": settings.Patches, "images": settings.Images,
	})
	files := filesys.MakeFsInMemory()
	if err := errors.Join(err, files.WriteFile("kustomization.yaml", kustomization), files.WriteFile("manifests.yaml", manifests)); err != nil {
		return nil, err
	}
	return Kustomize(files, ".")
}

// IsKustomization reports whether a file's name makes its folder one for Kustomize.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// Kustomize gives what `kubectl kustomize` prints for a folder.
func Kustomize(files filesys.FileSystem, folder string) ([]byte, error) {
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
