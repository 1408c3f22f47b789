package demo

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/berth-sh/berth/internal/client"
)

// server is a `berth serve` process.
type server struct {
	url    string
	cancel context.CancelFunc
	failed chan error
	ended  chan struct{}
}

// Address is where a server that listens on listen will be. It fails if something else is there,
// which the demo would otherwise take for its own.
func Address(listen string) (string, error) {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return "", fmt.Errorf("%w; choose another address with BERTH_LISTEN", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String(), listener.Close()
}

func startServer(ctx context.Context, options Options) (*server, error) {
	address, err := Address(options.Listen)
	if err != nil {
		return nil, err
	}
	if _, port, _ := net.SplitHostPort(options.Listen); port == "0" {
		options.Listen = address
	}
	s := &server{url: "http://" + address, failed: make(chan error, 1), ended: make(chan struct{})}
	if err := s.spawn(options); err != nil {
		return nil, err
	}
	if err := s.await(ctx); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) spawn(options Options) error {
	log, err := os.Create(options.path("server.log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // The child has its own descriptor.

	var life context.Context
	life, s.cancel = context.WithCancel(context.Background())
	command := exec.CommandContext(life, options.Berth, "serve")
	command.Env = append(os.Environ(), "BERTH_DATA="+options.Data, "BERTH_LISTEN="+options.Listen, "BERTH_ADMIN_PASSWORD="+options.Password)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, childAttributes()
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, 15*time.Second
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		defer close(s.ended)
		_ = command.Wait() // Its log tells more than its status.
		output, _ := os.ReadFile(log.Name())
		s.failed <- fmt.Errorf("the server ended (%s):\n%s", command.ProcessState, output[max(0, len(output)-2000):])
	}()
	return nil
}

func (s *server) await(ctx context.Context) error {
	for {
		if _, err := client.Get[struct{}](ctx, &client.Client{Server: s.url}, "/openapi.json"); err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-s.failed:
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *server) stop() {
	s.cancel()
	<-s.ended
}
