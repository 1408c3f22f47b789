package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/gitops"
	"github.com/berth-sh/berth/internal/helmflags"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/values"
)

// gitopsRequest takes the object's name as its only argument, for a file that holds several.
// Values on the command line go on top of the object's own.
func (in *checkInputs) gitopsRequest(cmd *cobra.Command, args []string) (check.Request, error) {
	read := in.helm.Reader(cmd.InOrStdin(), values.MaxBytes)
	request, err := in.helm.Request(cmd.Context(), read)
	if err != nil {
		return request, err
	}
	release, err := in.readGitops(args, request.Namespace, in.helm.Reader(cmd.InOrStdin(), render.MaxOutput))
	if err != nil {
		return request, err
	}
	request.Release, request.Namespace, request.Options, request.Reuse = release.Name, release.Namespace, release.Options, release.Reuse
	request.SkipSchema, request.Applier, request.PostRender = release.SkipSchema, release.Applier, release.PostRender
	if err := in.connect(cmd, &request); err != nil {
		return request, err
	}
	request.Variables = release.Variables
	request.Identity = nil // The controller deploys, under an identity of its own.
	if err := in.openGitopsChart(cmd, release, request); err != nil {
		return request, err
	}
	own, err := release.Values(cmd.Context(), request.Cluster, in.chartFile)
	if err != nil {
		return request, err
	}
	for _, layer := range request.Values.Layers() {
		own.Stack = own.Stack.With(layer)
	}
	request.Chart, request.Values, request.Unread, request.Secret = in.session, own.Stack, own.Unchecked, own.Secret
	request.Findings = append(own.Findings, request.Findings...)
	return request, nil
}

func (in *checkInputs) readGitops(args []string, namespace string, read func(string) ([]byte, error)) (*gitops.Release, error) {
	if len(args) > 1 {
		return nil, errors.New("the file names the release and the chart; to use another chart, add --chart")
	}
	path := cmp.Or(in.helmRelease, in.application)
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	file, err := gitops.Read(workingDirectory{}, path, data)
	if err != nil {
		return nil, err
	}
	if in.helmRelease != "" {
		return file.HelmRelease(cmp.Or(args...), namespace)
	}
	return file.Application(cmp.Or(args...), namespace)
}

// workingDirectory is the checkout. Unlike os.DirFS, it also opens absolute paths and those that begin with "..".
type workingDirectory struct{}

func (workingDirectory) Open(name string) (fs.File, error) { return os.Open(name) }

func (in *checkInputs) openGitopsChart(cmd *cobra.Command, release *gitops.Release, request check.Request) error {
	if in.chartName != "" {
		return in.openChart(cmd, in.chartName)
	}
	chart, err := release.Chart(cmd.Context(), request.Cluster)
	if err != nil {
		return err
	}
	options := &in.helm.Chart
	options.RepoURL, options.Version, options.PlainHTTP = chart.Repo, cmp.Or(options.Version, chart.Version), options.PlainHTTP || chart.PlainHTTP
	if err := in.openChart(cmd, chart.Name); err != nil {
		return err
	}
	if strings.HasPrefix(chart.Name, "./") && helmflags.LacksDependencies(in.chartPath) {
		return fmt.Errorf("%s has dependencies that its controller would fetch: add --dependency-update", chart.Name)
	}
	return nil
}

// chartFile reads a file beside a chart's values.yaml, in a folder or an archive.
func (in *checkInputs) chartFile(name string) ([]byte, error) {
	if info, err := os.Stat(in.chartPath); err == nil && info.IsDir() {
		return os.ReadFile(filepath.Join(in.chartPath, name))
	}
	chart, err := render.Load(render.Source{Path: in.chartPath})
	if err != nil {
		return nil, err
	}
	for _, file := range chart.Raw {
		if file.Name == filepath.ToSlash(filepath.Clean(name)) {
			return file.Data, nil
		}
	}
	return nil, fs.ErrNotExist
}
