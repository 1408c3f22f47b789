package diagnose

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
)

// Traceable reports whether Cite could add anything to the findings.
func Traceable(findings []report.Finding) bool { return slices.ContainsFunc(findings, traceable) }

// Drift is nothing that a value did.
func traceable(f report.Finding) bool { return len(f.Fields) > 0 && f.Code != "run/drift" }

// Cite points the findings of the last Diagnose or Progress at the values behind them, by rendering
// the chart again. Without its archive it makes do with Helm's record, which leaves out subcharts.
// What cannot be traced keeps pointing at its template.
func (r *Release) Cite(ctx context.Context, findings []report.Finding, archive []byte) {
	if !Traceable(findings) {
		return
	}
	cited, err := r.trace(ctx, findings, archive)
	if err != nil {
		return
	}
	for i, finding := range findings {
		if !traceable(finding) {
			continue
		}
		for _, value := range cited[i].Values {
			if archive == nil {
				value.Line, value.Column = 0, 0 // The record keeps the defaults, but not their text.
			}
			findings[i].Values = append(findings[i].Values, value)
		}
	}
}

func (r *Release) trace(ctx context.Context, findings []report.Finding, archive []byte) (_ []report.Finding, err error) {
	if archive == nil {
		if archive, err = repack(r.cached.Chart); err != nil {
			return nil, err
		}
	}
	session := render.Open(render.Source{Archive: archive}, render.Options{})
	defer session.Close()
	return check.Cite(ctx, check.Request{
		Release: r.name, Namespace: r.namespace, Chart: session, Cluster: snapshot.Empty(), Kinds: r.kinds, SkipSchema: true,
		Values: values.Stack{}.With(values.NewLayer(fmt.Sprintf("revision %d", r.cached.Version), r.cached.Config)),
	}, findings)
}

// repack makes an archive of a recorded chart. Helm's own packer needs what the record lacks.
func repack(recorded *chart.Chart) ([]byte, error) {
	if recorded == nil || recorded.Metadata == nil {
		return nil, errors.New("the record holds no chart")
	}
	metadata := *recorded.Metadata
	metadata.Dependencies = nil
	files := slices.Concat(recorded.Templates, recorded.Files)
	for name, content := range map[string]any{"Chart.yaml": metadata, "values.yaml": recorded.Values} {
		data, err := yaml.Marshal(content)
		if err != nil {
			return nil, err
		}
		files = append(files, &common.File{Name: name, Data: data})
	}
	return archiveOf(slices.DeleteFunc(files, func(file *common.File) bool { return file == nil }))
}

func archiveOf(files []*common.File) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	for _, file := range files {
		if err := packed.WriteHeader(&tar.Header{Name: "chart/" + file.Name, Mode: 0o644, Size: int64(len(file.Data))}); err != nil {
			return nil, err
		}
		if _, err := packed.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(packed.Close(), zipped.Close())
	return archive.Bytes(), err
}
