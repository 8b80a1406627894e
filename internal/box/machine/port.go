package machine

import (
	"errors"
	"net"
	"syscall"
	"time"
)

// reservePatience limits the connection to our own listener, in case a firewall drops its packets.
const reservePatience = 10 * time.Second

// Reserve keeps a connection open on addr. Otherwise the system could give the port to another program while a proxy
// refuses connections.
func Reserve(addr string) (reserved string, release func(), err error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return "", nil, err
	}
	defer StopListening(listener)
	near, err := net.DialTimeout("tcp", listener.Addr().String(), reservePatience)
	if err != nil {
		return "", nil, err
	}
	far, err := listener.Accept()
	if err != nil {
		return "", nil, errors.Join(err, near.Close())
	}
	return listener.Addr().String(), func() { _, _ = near.Close(), far.Close() }, nil
}

// StopListening frees the port at once. Close alone does not, while a child process between fork and exec holds a copy
// of the socket.
func StopListening(listener net.Listener) {
	if socket, ok := listener.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RD) }) // works only on Linux
		}
	}
	_ = listener.Close() // nothing is buffered in a listener
}
