package rehearse_test

import (
	"fmt"
	"testing"

	"github.com/berth-sh/berth/internal/rehearse"
)

func TestMayMakePods(t *testing.T) {
	for content, want := range map[string]bool{
		`spec: {workers: [{template: {spec: {containers: [{name: a}]}}}]}`:      true,
		`spec: {podTemplate: {nodeSelector: {pool: a}}}`:                        true,
		`spec: {imageName: example.com/postgres:17}`:                            true,
		`spec: {image: {repository: example.com/app}}`:                          true,
		`spec: {predictor: {model: {resources: {limits: {cpu: 1}}}}}`:           true,
		`spec: {taskManager: {resource: {memory: 2048m}}}`:                      true,
		`spec: {trainer: {resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}}`:    true,
		`spec: {requests: {cpu: 4}}`:                                            true,
		`spec: {images: [example.com/app]}`:                                     true,
		`spec: {resourceQuota: {cpu: 4}, limits: {cpu: 100}}`:                   false,
		`spec: {resourcePolicy: {containerPolicies: [{maxAllowed: {cpu: 1}}]}}`: false,
		`spec: {image: "", resources: {requests: {}}, containers: []}`:          false,
		`spec: {rules: [{alert: Old, labels: {image: app}}]}`:                   false,
		`spec: {rules: [{resources: [pods]}], scanImage: true}`:                 false,
		`spec: {dnsNames: [example.com]}, status: {image: app}`:                 false,
	} {
		object := parse(t, fmt.Sprintf(`{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, %s}`, content))[0]
		if got := rehearse.MayMakePods(object); got != want {
			t.Errorf("%s gives %v", content, got)
		}
	}
	for document, want := range map[string]bool{
		app{kind: "Deployment", name: "web"}.manifest():                                                        false,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {image: {type: string}}}`: false,
		`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {chart: {spec: {chart: web}}}}`:      true,
	} {
		if got := rehearse.MayMakePods(parse(t, document)[0]); got != want {
			t.Errorf("%s gives %v", document, got)
		}
	}
}
