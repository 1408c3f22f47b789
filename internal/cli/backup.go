package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/backup"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/server"
)

// storageCommand makes a command that works on a server's database directly, with serve's flags and variables.
func storageCommand(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, []string, server.Storage, *db.DB) (string, error)) *cobra.Command {
	var storage server.Storage
	cmd := &cobra.Command{Use: use, Short: short, Args: args, PreRunE: flagsFromVariables}
	addStorageFlags(cmd.Flags(), &storage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := storage.MustExist(); err != nil && cmd.Name() != "restore" {
			return err
		}
		d, err := storage.OpenDatabase(cmd.Context())
		if err != nil {
			return err
		}
		outcome, err := run(cmd, args, storage, d)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), outcome)
		}
		return errors.Join(err, d.Close())
	}
	return cmd
}

func backupCommand() *cobra.Command {
	return storageCommand("backup FILE", "Copy the server's data to a new file, while it serves", cobra.ExactArgs(1),
		func(cmd *cobra.Command, args []string, storage server.Storage, d *db.DB) (string, error) {
			rows, err := backup.Write(cmd.Context(), d, args[0])
			return fmt.Sprintf("Wrote %s to %s. Restoring needs the encryption key, which is not in it: keep a copy of %s.",
				report.Count(rows, "row"), args[0], wordIf(storage.EncryptionKey == "", storage.KeyFile(), "BERTH_ENCRYPTION_KEY")), err
		})
}

func restoreCommand() *cobra.Command {
	var overwrite bool
	cmd := storageCommand("restore FILE", "Put a backup into SQLite or PostgreSQL, whichever it came from", cobra.ExactArgs(1),
		func(cmd *cobra.Command, args []string, storage server.Storage, d *db.DB) (_ string, err error) {
			opened, err := openBackup(cmd, args[0])
			if err != nil {
				return "", err
			}
			defer func() { err = errors.Join(err, opened.Close()) }()
			if _, err := secret.Load(cmd.Context(), opened.DB, storage.EncryptionKey, storage.KeyFile()); err != nil {
				return "", fmt.Errorf("the backup does not open: %w", err)
			}
			rows, err := opened.Restore(cmd.Context(), d, overwrite)
			if errors.Is(err, backup.ErrOccupied) {
				err = fmt.Errorf("%w: add --overwrite to replace all of it", err)
			}
			return fmt.Sprintf("Restored %s.", report.Count(rows, "row")), err
		})
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace all that the database holds")
	return cmd
}

func openBackup(cmd *cobra.Command, path string) (*backup.Backup, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return backup.Open(cmd.Context(), file)
}
