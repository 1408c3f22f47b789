package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/berth-sh/berth/charts"
)

const examplesPath = "charts"

// publishedAt stands in for every date, so that a chart's digest depends on its files alone.
var publishedAt = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// Push publishes the chart at the root of files under a path of the registry, and returns
// its reference without the version: oci://HOST/PATH/NAME.
func (i Info) Push(path string, files fs.FS) (string, error) {
	c, err := loadChart(files)
	if err != nil {
		return "", err
	}
	data, err := pack(c)
	if err != nil {
		return "", err
	}
	client, err := registry.NewClient(registry.ClientOptPlainHTTP(), registry.ClientOptCredentialsFile(i.path("no-logins.json")))
	if err != nil {
		return "", err
	}
	repository := i.RegistryHost() + "/" + path + "/" + c.Name()
	if _, err := client.Push(data, repository+":"+c.Metadata.Version, registry.PushOptCreationTime(publishedAt.Format(time.RFC3339))); err != nil {
		return "", fmt.Errorf("push %s: %w", repository, err)
	}
	return "oci://" + repository, nil
}

func (s *Sandbox) publishExamples(ctx context.Context) error {
	if err := s.await(ctx, "the registry", s.registryAnswers); err != nil {
		return err
	}
	entries, err := charts.Examples.ReadDir(".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		files, err := fs.Sub(charts.Examples, entry.Name())
		if err != nil {
			return err
		}
		if _, err := s.Push(examplesPath, files); err != nil {
			return err
		}
	}
	return nil
}

func loadChart(files fs.FS) (*chart.Chart, error) {
	var buffered []*archive.BufferedFile
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: data, ModTime: publishedAt})
		return err
	})
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(buffered)
}

func pack(c *chart.Chart) ([]byte, error) {
	dir, err := os.MkdirTemp("", "berth-chart-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file, err := chartutil.Save(c, dir)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}
