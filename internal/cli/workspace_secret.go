package cli

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/workspace"
)

func secretCommand() *cobra.Command {
	var cluster string
	verbs := []*cobra.Command{
		remoteCommand("list WORKSPACE", "List the names and keys of stored Secrets", func(r *remote) error {
			path, err := r.bindingPath(cluster, "secrets")
			if err != nil {
				return err
			}
			return showList(r, path, "NAME,TYPE,KEYS,CREATED", func(s workspace.StoredSecret) []string {
				return []string{s.Name, s.Type, strings.Join(s.Keys, ","), r.ago(s.CreatedAt)}
			})
		}),
		saveSecretCommand("add", "Create a Secret, unless one has the name", false, &cluster),
		saveSecretCommand("set", "Create or replace a Secret", true, &cluster),
		remoteCommand("delete WORKSPACE NAME", "Delete a stored Secret", func(r *remote) error {
			path, err := r.bindingPath(cluster, "secrets", r.args[1])
			if err != nil {
				return err
			}
			if r, err = r.asRead(path); err != nil {
				return err
			}
			return r.remove(path, "Deleted Secret %s.", r.args[1])
		}),
	}
	for _, verb := range verbs {
		clusterFlag(verb, &cluster, "the cluster (default: the only one)")
	}
	return nounCommand("secret", "Store Secrets in a workspace, which Berth never reads back", verbs...)
}

type secretOptions struct {
	keys, files []string
	pull        workspace.ImagePullLogin
}

func saveSecretCommand(verb, short string, mayReplace bool, cluster *string) *cobra.Command {
	var o secretOptions
	cmd := remoteCommand(verb+" WORKSPACE NAME", short, func(r *remote) error {
		path, err := r.bindingPath(*cluster, "secrets", r.args[1])
		if err != nil {
			return err
		}
		stored, err := lookUp[workspace.StoredSecret](r, path)
		if err != nil {
			return err
		}
		if stored.ETag != "" && !mayReplace {
			return existsAlready("Secret "+stored.Name, "berth workspace secret set")
		}
		content, err := o.read(r.cmd)
		if err != nil {
			return err
		}
		return showChange(r.ifUnchanged(stored.ETag), http.MethodPut, path, content, func(s workspace.StoredSecret) string {
			return "Stored Secret " + s.Name + " with " + strings.Join(s.Keys, ", ") +
				wordIf(stored.ETag == "", ".", ", in place of the one with "+strings.Join(stored.Keys, ", ")+".")
		})
	})
	cmd.Example = fmt.Sprintf("  berth workspace secret %s research hub --key token\n  berth workspace secret %[1]s research pull --image-registry harbor.example.com -u alice", verb)
	cmd.Flags().StringArrayVar(&o.keys, "key", nil, "a key whose value is asked for, or read from a pipe, one line each (repeatable)")
	cmd.Flags().StringArrayVar(&o.files, "from-file", nil, "a key from a file: KEY=FILE, or FILE to name it after the file (repeatable)")
	cmd.Flags().StringVar(&o.pull.Server, "image-registry", "", "make an image pull secret for this host; the password is asked for")
	cmd.Flags().StringVarP(&o.pull.Username, "username", "u", "", "the user at --image-registry")
	cmd.MarkFlagsRequiredTogether("image-registry", "username")
	cmd.MarkFlagsOneRequired("key", "from-file", "image-registry")
	return cmd
}

func (o *secretOptions) read(cmd *cobra.Command) (content workspace.SecretContent, err error) {
	content = workspace.SecretContent{Data: map[string]string{}, BinaryData: map[string][]byte{}}
	for _, key := range o.keys {
		if strings.Contains(key, "=") {
			return content, errors.New("--key takes only the key's name and asks for the value, which so stays out of your shell's history")
		}
		if content.Data[key], err = askSecret(cmd, "Value of "+key); err != nil {
			return content, err
		}
	}
	for _, source := range o.files {
		key, file, named := strings.Cut(source, "=")
		if !named {
			key, file = filepath.Base(source), source
		}
		if content.BinaryData[key], err = readNamed(cmd, file); err != nil {
			return content, err
		}
	}
	if o.pull.Server != "" {
		content.ImagePull = &o.pull
		o.pull.Password, err = askSecret(cmd, "Password")
	}
	return content, err
}
