package gitops

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
)

func nameOf(ref helmv2.ValuesReference) string { return ref.Kind + " " + ref.Name }

// values stacks as Flux does: the chart's extra files, whole references, inline values, and last references with a target path.
func (h *helmRelease) values(ctx context.Context, cluster snapshot.Source, chartFile func(string) ([]byte, error)) (*Values, error) {
	v, spec := &Values{}, h.Spec.Chart.Spec
	if inCheckout(spec.SourceRef.Kind) {
		chartFile = h.file.readFromCheckout
	}
	if err := v.addFiles(spec.ValuesFiles, chartFile, spec.IgnoreMissingValuesFiles); err != nil {
		return nil, err
	}
	if err := h.addReferences(ctx, cluster, v, false); err != nil {
		return nil, err
	}
	if err := h.file.addInline(v, &h.inline); err != nil {
		return nil, err
	}
	if storage := h.GetStorageNamespace(); storage != h.GetReleaseNamespace() {
		v.Findings = append(v.Findings, report.Finding{
			Code: "upgrade/history-elsewhere", Severity: report.Note,
			Message: fmt.Sprintf("Flux keeps this release's history in namespace %s, so it was checked as an install over what is there", storage),
		})
	}
	return v, h.addReferences(ctx, cluster, v, true)
}

func (v *Values) addFiles(names []string, read func(string) ([]byte, error), ignoreMissing bool) error {
	for _, name := range names {
		if data, err := read(name); err == nil {
			v.addFile(name, data)
		} else if !ignoreMissing || !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("reading values file %s: %w", name, err)
		}
	}
	return nil
}

func (h *helmRelease) addReferences(ctx context.Context, cluster snapshot.Source, v *Values, targeted bool) error {
	for _, ref := range h.Spec.ValuesFrom {
		if (ref.TargetPath != "") != targeted {
			continue
		}
		object, known, err := h.file.find(ctx, cluster, "v1", ref.Kind, h.Namespace, ref.Name)
		if err != nil {
			return fmt.Errorf("reading the values in %s: %w", nameOf(ref), err)
		}
		if !known || object != nil && (snapshot.Redacted(object) || snapshot.Withheld(object) || object.Object["sops"] != nil) {
			v.Unchecked = append(v.Unchecked, report.Unchecked{What: "the values in " + nameOf(ref), Why: "its data is not readable here"})
		} else if err := v.addReference(ref, object); err != nil {
			return err
		}
	}
	return nil
}

func (v *Values) addReference(ref helmv2.ValuesReference, object *unstructured.Unstructured) (err error) {
	key := ref.GetValuesKey()
	data, found := datum(object, key)
	if !found && ref.Optional {
		return nil
	} else if !found {
		return fmt.Errorf("valuesFrom needs key %s of %s, which does not exist", key, nameOf(ref))
	}
	var layer *values.Layer
	if ref.TargetPath == "" {
		layer = v.addFile(nameOf(ref), []byte(data))
	} else if layer, err = v.edit(nameOf(ref), func(into map[string]any) error { return setAt(into, ref.TargetPath, data) }); err != nil {
		return fmt.Errorf("key %s of %s cannot be set at %s", key, nameOf(ref), ref.TargetPath)
	}
	if ref.Kind == "Secret" {
		layer.Text = "" // so that no line of it is shown
		v.Secret = append(v.Secret, layer.Values)
	}
	return nil
}

func setAt(into map[string]any, path, data string) error {
	if unquoted := strings.Trim(data, `'"`); len(unquoted) <= len(data)-2 {
		return strvals.ParseIntoString(path+"="+unquoted, into)
	}
	return strvals.ParseInto(path+"="+data, into)
}

func datum(object *unstructured.Unstructured, key string) (string, bool) {
	if object == nil {
		return "", false
	}
	if plain, found, _ := unstructured.NestedString(object.Object, "stringData", key); found {
		return plain, true
	}
	data, found, _ := unstructured.NestedString(object.Object, "data", key)
	if object.GetKind() != "Secret" {
		return data, found
	}
	decoded, err := base64.StdEncoding.DecodeString(data)
	return string(decoded), found && err == nil
}
