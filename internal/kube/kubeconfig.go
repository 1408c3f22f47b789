package kube

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/textfile"
)

// Load reads a kubeconfig without touching anything that it refers to.
// Several documents are merged as kubectl merges several files: the first to set a name wins.
func Load(data []byte) (*clientcmdapi.Config, error) {
	text, err := textfile.DecodeYAML("the kubeconfig", data)
	if err != nil {
		return nil, err
	}
	merged := clientcmdapi.NewConfig()
	for documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return merged, nil
		}
		if err != nil {
			return nil, fmt.Errorf("the kubeconfig is not YAML: %w", err)
		}
		config, err := clientcmd.Load(document)
		if err != nil {
			// For a name that stands twice, client-go goes on to print the list, tokens and all.
			cause, _, _ := strings.Cut(err.Error(), " in list:")
			if strings.HasPrefix(cause, "couldn't get version/kind") {
				return nil, errors.New("this is not a kubeconfig, which is YAML with clusters, users and contexts")
			}
			return nil, fmt.Errorf("the kubeconfig cannot be read: %s", cause)
		}
		merged = Merge(merged, config)
	}
}

// Merge adds to first what only second has, and returns it.
func Merge(first, second *clientcmdapi.Config) *clientcmdapi.Config {
	addMissing(first.Clusters, second.Clusters)
	addMissing(first.AuthInfos, second.AuthInfos)
	addMissing(first.Contexts, second.Contexts)
	if first.CurrentContext == "" {
		first.CurrentContext = second.CurrentContext
	}
	return first
}

func addMissing[V any](to, from map[string]V) {
	for name, value := range from {
		if _, ok := to[name]; !ok {
			to[name] = value
		}
	}
}

// Context describes one context of a kubeconfig, without its secrets.
type Context struct {
	Name    string `json:"name"`
	Server  string `json:"server"`
	Current bool   `json:"current"`
	Problem string `json:"problem,omitempty" doc:"Why the server cannot use this context."`
}

// Contexts lists what a kubeconfig offers, by name.
func Contexts(config *clientcmdapi.Config) []Context {
	contexts := []Context{}
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		context := Context{Name: name, Current: name == config.CurrentContext}
		if cluster := config.Clusters[config.Contexts[name].Cluster]; cluster != nil {
			context.Server = cluster.Server
		}
		if _, err := CredentialOf(config, name); err != nil {
			context.Problem = fault.Describe(err)
		}
		contexts = append(contexts, context)
	}
	return contexts
}

// ChooseContext returns the context that is named, or else the current or the only one.
func ChooseContext(config *clientcmdapi.Config, name string) (string, error) {
	names := slices.Sorted(maps.Keys(config.Contexts))
	if name == "" && len(names) == 1 {
		return names[0], nil
	}
	if name == "" {
		name = config.CurrentContext
	}
	switch {
	case len(names) == 0:
		return "", errors.New("the kubeconfig has no context")
	case name == "":
		return "", fmt.Errorf("the kubeconfig has several contexts and no current one: choose from %s", strings.Join(names, ", "))
	case config.Contexts[name] == nil:
		return "", fmt.Errorf("the kubeconfig has no context %q: choose from %s", name, strings.Join(names, ", "))
	}
	return name, nil
}
