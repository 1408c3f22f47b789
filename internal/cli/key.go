package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/server"
)

func keyCommand() *cobra.Command {
	generate := &cobra.Command{Use: "generate", Short: "Print a new key for BERTH_ENCRYPTION_KEY", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), secret.NewKey())
		return err
	}}
	return nounCommand("key", "Rotate the encryption key", generate,
		storageCommand("rotate", "Add a new key to the key file and encrypt everything with it, while the server runs", cobra.NoArgs, rotateKey),
		storageCommand("reseal", "Encrypt with the first key whatever still has an older one", cobra.NoArgs, resealValues))
}

func rotateKey(cmd *cobra.Command, _ []string, storage server.Storage, d *db.DB) (string, error) {
	if storage.EncryptionKey != "" {
		return "", errors.New("the key is given, not in a file: put one from `berth key generate` before it on every replica, then run `berth key reseal`")
	}
	if _, err := secret.Load(cmd.Context(), d, "", storage.KeyFile()); err != nil {
		return "", err
	}
	keys, err := secret.AddKey(storage.KeyFile())
	if err != nil {
		return "", err
	}
	count, err := keys.ResealAll(cmd.Context(), d)
	if err != nil {
		return "", fmt.Errorf("the new key is saved and nothing is lost; finish with `berth key reseal`: %w", err)
	}
	return fmt.Sprintf("Encrypted %s with a new key, now the first line of %s. Earlier backups need the keys below it.",
		report.Count(count, "value"), storage.KeyFile()), nil
}

func resealValues(cmd *cobra.Command, _ []string, storage server.Storage, d *db.DB) (string, error) {
	keys, err := secret.Load(cmd.Context(), d, storage.EncryptionKey, storage.KeyFile())
	if err != nil {
		return "", err
	}
	count, err := keys.ResealAll(cmd.Context(), d)
	if count == 0 {
		return "Every stored value has the first key.", err
	}
	return fmt.Sprintf("Encrypted %s with the first key.", report.Count(count, "value")), err
}
