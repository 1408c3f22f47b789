package worker

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// playParent starts a worker that holds a connection to the test, and waits to be killed.
func playParent() {
	p, err := Start(context.Background(), "test", Limits{})
	if err == nil {
		err = errors.Join(p.Send("hold"), p.Send(os.Getenv("PLAY_PARENT")), p.Receive(new(any)))
	}
	panic(err)
}

func spinOnLine(conn *Conn) error {
	var address string
	if err := conn.Receive(&address); err != nil {
		return err
	}
	line, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < time.Minute; {
		continue
	}
	return line.Close()
}

func TestBusyWorkerDiesWithItsParent(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = []string{"PLAY_PARENT=" + listener.Addr().String()}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(parent.Process.Kill(), line.SetReadDeadline(time.Now().Add(30*time.Second))); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	if _, err := line.Read(make([]byte, 1)); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the worker lives on: %v", err)
	}
}
