package kube

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// LoadLocal reads the user's own kubeconfig, from path or from where kubectl looks, and keeps
// one context with its files inlined. Only the command line may call it.
func LoadLocal(path, context string) (*clientcmdapi.Config, error) {
	paths := []string{path}
	if path == "" {
		paths = clientcmd.NewDefaultClientConfigLoadingRules().GetLoadingPrecedence()
	}
	config := clientcmdapi.NewConfig()
	for _, each := range paths {
		file, err := loadFile(each)
		if path == "" && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		config = Merge(config, file)
	}
	return config, inline(config, context)
}

func loadFile(path string) (*clientcmdapi.Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	config, err := Load(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, cluster := range config.Clusters {
		cluster.LocationOfOrigin = path
	}
	for _, user := range config.AuthInfos {
		user.LocationOfOrigin = path
	}
	return config, clientcmd.ResolveLocalPaths(config)
}

func inline(config *clientcmdapi.Config, context string) (err error) {
	if config.CurrentContext, err = ChooseContext(config, context); err != nil {
		return err
	}
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return err
	}
	for _, user := range config.AuthInfos {
		if user.TokenFile == "" {
			continue
		}
		token, err := os.ReadFile(user.TokenFile)
		if err != nil {
			return err
		}
		user.Token, user.TokenFile = strings.TrimSpace(string(token)), ""
	}
	return clientcmdapi.FlattenConfig(config)
}
