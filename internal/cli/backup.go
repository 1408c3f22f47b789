package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/backup"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/report"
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
	var options backup.Options
	cmd := storageCommand("restore FILE", "Put a backup into SQLite or PostgreSQL, and list where it differs from the clusters", cobra.ExactArgs(1),
		func(cmd *cobra.Command, args []string, storage server.Storage, d *db.DB) (string, error) {
			file, err := os.Open(args[0])
			if err != nil {
				return "", err
			}
			defer func() { _ = file.Close() }()
			restored, err := storage.Restore(cmd.Context(), d, file, options)
			if errors.Is(err, backup.ErrOccupied) {
				err = fmt.Errorf("%w: add --overwrite to replace it, which loses all that Berth has stored since the backup but the audit log", err)
			}
			return describeRestore(restored, options), err
		})
	cmd.Flags().BoolVar(&options.Overwrite, "overwrite", false, "replace what the database holds")
	cmd.Flags().BoolVar(&options.KeepTokens, "keep-tokens", false, "keep the backup's sessions and tokens, because none has been revoked since, as when moving to another database")
	return cmd
}

func describeRestore(restored server.Restored, options backup.Options) string {
	text := "Restored " + report.Count(restored.Rows, "row") + ".\n"
	switch {
	case restored.Continued:
		text += "The tokens, passwords, users and roles that were revoked since the backup stay revoked.\n"
	case !options.KeepTokens:
		text += "No database knew what was revoked since the backup, so every session, API token and kubeconfig has ended.\n" +
			"Users have the passwords and roles of that moment: disable those who have left since.\n"
	}
	if len(restored.Defused) > 0 {
		text += "\nSo that nothing is lost:\n  " + strings.Join(restored.Defused, "\n  ") + "\n"
	}
	if len(restored.Differences) == 0 {
		return report.Plain(text + "\nThe records agree with the clusters.")
	}
	return report.Plain(text + "\nThe records differ from the clusters:\n  " + strings.Join(restored.Differences, "\n  "))
}
