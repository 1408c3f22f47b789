package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/server"
)

func serveCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server and its console",
		Long: "Run the server and its console. It needs no configuration.\n\n" +
			"Each flag is also a variable: --database-url is BERTH_DATABASE_URL. The flag wins.\n" +
			"Give passwords and keys as variables, since other users of the machine can read flags.",
		Args:    cobra.NoArgs,
		PreRunE: flagsFromVariables,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return options.serve(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	options.addFlags(command.Flags())
	return command
}

func (o *serveOptions) serve(ctx context.Context, out, logs io.Writer) (err error) {
	log, err := o.complete(logs)
	if err != nil {
		return err
	}
	// The Kubernetes client repeats itself for every watch of a cluster that is down, which Berth reports once.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	listener, address, err := o.listen()
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	s, err := server.Open(ctx, o.Config, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.DB.Close()) }()

	generated, err := s.Users.Bootstrap(ctx, o.adminPassword)
	if err != nil {
		return err
	}
	greeting := "Berth is listening on " + address + "\n"
	if generated != "" {
		greeting += fmt.Sprintf("Sign in as %s with this password, which is shown only now: %s\n", identity.FirstAdmin, generated)
	}
	if _, err := io.WriteString(out, greeting); err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

func (o *serveOptions) listen() (_ net.Listener, address string, err error) {
	secure, err := o.tlsConfig()
	if err != nil {
		return nil, "", err
	}
	listener, err := net.Listen("tcp", o.address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen or BERTH_LISTEN", err)
	}
	if secure == nil {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, secure), "https://" + listener.Addr().String(), nil
}

func (o *serveOptions) tlsConfig() (*tls.Config, error) {
	if o.tlsCert == "" && o.tlsKey == "" {
		return nil, nil
	}
	if o.tlsCert == "" || o.tlsKey == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	pair, err := tls.LoadX509KeyPair(o.tlsCert, o.tlsKey)
	if err != nil {
		return nil, fmt.Errorf("read the TLS certificate: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}, nil
}
