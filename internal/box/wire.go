package box

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/mcpconform/conform/internal/box/clock"
)

type operation string

const (
	opPrepare   operation = "prepare"
	opListen    operation = "listen"
	opListenUDP operation = "listen-udp"
	opDial      operation = "dial"
	opRefusals  operation = "refusals"
	opWrite     operation = "write"
	opStat      operation = "stat"
	opUsage     operation = "usage"
	opTrust     operation = "trust"
	opStart     operation = "start"
	opSettle    operation = "settle"
	opJump      operation = "jump"
)

type request struct {
	Op           operation
	Spec         Spec     `json:",omitzero"`
	Text         string   `json:",omitzero"`
	Data         []byte   `json:",omitzero"`
	Command, Env []string `json:",omitzero"`
	Trust        *Trust   `json:",omitzero"`
	// Neighbours asks for a clock that can jump.
	Neighbours *clock.Neighbours `json:",omitzero"`
	Step       clock.Step        `json:",omitzero"`
}

type answer struct {
	Text      string        `json:",omitzero"`
	Error     *agentError   `json:",omitzero"`
	Sandboxed bool          `json:",omitzero"`
	Usage     Usage         `json:",omitzero"`
	Clock     clock.Outcome `json:",omitzero"`
}

// agentError carries an error from the agent to the parent, with its errno if it has one.
type agentError struct {
	Text  string
	Errno syscall.Errno
}

func (e *agentError) Error() string { return e.Text }
func (e *agentError) Unwrap() error { return e.Errno }

const maxFiles = 4

// errFilesDropped says that a message arrived, but this process had no free descriptors for its files.
var errFilesDropped = fmt.Errorf("receiving from the agent: %w", syscall.EMFILE)

// send writes a length, with the files attached to it, and then the message. It closes the files before the
// message goes out, so that the receiver holds the only copy: closing a listener must free its port.
func send[T request | answer](conn *net.UnixConn, message T, files []*os.File) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	length := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	if len(files) == 0 {
		_, err = conn.Write(append(length, body...)) // in one piece, so that the receiver wakes once
		return err
	}
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	_, _, err = conn.WriteMsgUnix(length, syscall.UnixRights(descriptors...), nil)
	closeAll(files)
	if err != nil {
		return err
	}
	_, err = conn.Write(body)
	return err
}

func receive[T request | answer](conn *net.UnixConn, message *T) ([]*os.File, error) {
	length, control := make([]byte, 4), make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, controlSize, flags, _, err := conn.ReadMsgUnix(length, control)
	if err != nil {
		return nil, err
	}
	files, err := adopt(control[:controlSize])
	if err == nil {
		_, err = io.ReadFull(conn, length[n:])
	}
	if err == nil {
		body := make([]byte, binary.BigEndian.Uint32(length))
		if _, err = io.ReadFull(conn, body); err == nil {
			err = json.Unmarshal(body, message)
		}
	}
	if err == nil && flags&syscall.MSG_CTRUNC != 0 { // checked after the body is read, to keep the stream in step
		err = errFilesDropped
	}
	if err != nil {
		closeAll(files)
		return nil, err
	}
	return files, nil
}

func adopt(control []byte) ([]*os.File, error) {
	messages, err := syscall.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	var files []*os.File
	for _, fd := range descriptors {
		// Only a non-blocking file can be interrupted by Close or a deadline.
		err = errors.Join(err, syscall.SetNonblock(fd, true))
		files = append(files, os.NewFile(uintptr(fd), "box"))
	}
	return files, err
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // pipes and sockets have nothing to flush
	}
}
