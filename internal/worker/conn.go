// Package worker runs untrusted work in a child process of the same program, within limits.
//
// A template cannot be interrupted, and Go cannot recover from a stack overflow, so only a
// process of its own keeps a chart from taking its caller down.
package worker

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"sync"
)

var errTooLarge = errors.New("message too large")

// Conn is one end of the connection between a parent and its worker.
// Any number of goroutines may send, and one may receive.
type Conn struct {
	sending sync.Mutex
	out     io.Writer
	next    func() ([]byte, error)
	// explain turns a broken pipe into the reason for it.
	explain func(error) error
}

// Send writes a message as JSON.
func (c *Conn) Send(message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return c.SendBytes(data)
}

// Receive reads the next JSON message. In the parent, the error is io.EOF once the worker has
// ended well, and a *Death once it has ended in any other way.
func (c *Conn) Receive(message any) error {
	data, err := c.ReceiveBytes()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, message)
}

// SendBytes writes a message that the caller has encoded.
func (c *Conn) SendBytes(data []byte) error {
	if uint64(len(data)) > math.MaxUint32 {
		return errTooLarge
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(data)), uint32(len(data)))
	if _, err := c.out.Write(append(frame, data...)); err != nil {
		return c.explain(err)
	}
	return nil
}

// ReceiveBytes reads the next message without decoding it. Its errors are those of Receive.
func (c *Conn) ReceiveBytes() ([]byte, error) { return c.next() }

func readFrame(in io.Reader, limit int64) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > limit {
		return nil, errTooLarge
	}
	data := make([]byte, size)
	_, err := io.ReadFull(in, data)
	return data, err
}
