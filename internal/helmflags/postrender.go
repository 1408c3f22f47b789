package helmflags

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"

	"helm.sh/helm/v4/pkg/postrenderer"
)

// postRender returns what --post-renderer names, or nil without that flag: a plugin, as in
// Helm 4, or else a program, as in Helm 3.
func (f *Flags) postRender(ctx context.Context) (func(manifests []byte) ([]byte, error), error) {
	if f.postRenderer == "" {
		return nil, nil
	}
	if plugin, err := postrenderer.NewPostRendererPlugin(f.Settings, f.postRenderer, f.postRendererArgs...); err == nil {
		return func(manifests []byte) ([]byte, error) {
			out, err := plugin.Run(bytes.NewBuffer(manifests))
			if err != nil {
				return nil, err
			}
			return out.Bytes(), nil
		}, nil
	}
	program, err := exec.LookPath(f.postRenderer)
	if err != nil {
		return nil, fmt.Errorf("post-renderer %s is neither a Helm plugin nor a program: %w", f.postRenderer, err)
	}
	return func(manifests []byte) ([]byte, error) {
		return runFilter(exec.CommandContext(ctx, program, f.postRendererArgs...), manifests)
	}, nil
}

func runFilter(cmd *exec.Cmd, input []byte) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	switch {
	case err != nil:
		return nil, fmt.Errorf("post-renderer %s: %w: %s", cmd.Path, err, bytes.TrimSpace(stderr.Bytes()))
	case len(bytes.TrimSpace(out)) == 0:
		return nil, fmt.Errorf("post-renderer %s wrote nothing", cmd.Path)
	}
	return out, nil
}
