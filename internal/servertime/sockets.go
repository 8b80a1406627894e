package servertime

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// reader is the task of whoever reads a socket or a pipe. It works from one read to the next, and waits while a read
// finds nothing. So all that a reader does before it reads again is accounted for.
type reader struct {
	task *Task
	raw  syscall.RawConn
	// sends says that it is a connection, whose own bytes may still be on their way.
	sends bool
}

func (c *Clock) newReader(source any) reader {
	r := reader{task: c.Begin()}
	_, r.sends = source.(*net.TCPConn)
	if socket, ok := source.(syscall.Conn); ok {
		r.raw, _ = socket.SyscallConn() // without it the task never waits
	}
	return r
}

// await returns when a read would not block, without taking the bytes: the task must be working before they are gone.
func (r reader) await() {
	if r.raw == nil {
		return
	}
	r.task.WaitFor(r.stirs)
	_ = r.raw.Read(readable) // the read that follows meets the same error
	r.task.Resume()
}

func (r reader) stirs() bool {
	stirs := true
	_ = r.raw.Control(func(fd uintptr) { stirs = r.sends && sending(fd) || readable(fd) }) // a closed one is about to end its task
	return stirs
}

func readable(fd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return n != 0
		}
	}
}

// Conn is a connection that a [Clock] follows.
type Conn struct {
	net.Conn
	reader
	clock  *Clock
	closed atomic.Bool
}

// Conn makes a connection a task until it is closed. One goroutine at a time may read it.
func (c *Clock) Conn(inner net.Conn) net.Conn {
	if c == nil {
		return inner
	}
	followed := &Conn{Conn: inner, reader: c.newReader(inner), clock: c}
	c.change(func() { followed.task.conn = followed })
	return followed
}

// Unread returns the connections that cannot send, since their peer has left so much unread.
func (c *Clock) Unread() (unread []*Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for task := range c.tasks {
		if conn := task.conn; conn != nil && conn.sends {
			_ = conn.raw.Control(func(fd uintptr) { // a closed one sends nothing more
				if windowIsClosed(fd) {
					unread = append(unread, conn)
				}
			})
		}
	}
	return unread
}

func (c *Conn) Read(into []byte) (int, error) {
	c.await()
	return c.Conn.Read(into)
}

// Close ends the task once the connection is closed.
func (c *Conn) Close() error {
	c.closed.Store(true)
	defer c.task.End()
	return c.Conn.Close()
}

// Closed reports whether Close was called.
func (c *Conn) Closed() bool { return c.closed.Load() }

// Reset closes a TCP connection with RST, whether or not a clock follows it.
func Reset(connection net.Conn) error {
	inner := connection
	if followed, ok := connection.(*Conn); ok {
		inner = followed.Conn
	}
	if tcp, ok := inner.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // fails only if the socket is closed already
	}
	return connection.Close()
}

// listener follows the goroutine that accepts, and the connections that it gets.
type listener struct {
	*net.TCPListener
	reader
	clock *Clock
	// file is a second descriptor of the socket, since the net package cannot wait on a listener without accepting.
	file  *os.File
	close sync.Once
}

// Listener makes a TCP listener a task until it is closed. It passes on the error of the call that opened it.
func (c *Clock) Listener(inner net.Listener, err error) (net.Listener, error) {
	tcp, isTCP := inner.(*net.TCPListener)
	if c == nil || err != nil || !isTCP {
		return inner, err
	}
	file, err := tcp.File()
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	return &listener{TCPListener: tcp, reader: c.newReader(file), clock: c, file: file}, nil
}

// Accepted counts the connections that the clock's listeners have taken.
func (c *Clock) Accepted() int { return int(c.accepted.Load()) }

func (l *listener) Accept() (net.Conn, error) {
	l.await()
	accepted, err := l.TCPListener.Accept()
	if err != nil {
		return nil, err
	}
	l.clock.accepted.Add(1)
	return l.clock.Conn(accepted), nil
}

func (l *listener) Close() error {
	defer l.task.End()
	err := l.TCPListener.Close()
	l.close.Do(func() { _ = l.file.Close() }) // second, so that a waiting Accept finds the listener closed
	return err
}

// Of returns the clock that follows a listener or a connection, or nil. That is how the public packages get theirs.
func Of(socket any) *Clock {
	switch followed := socket.(type) {
	case *listener:
		return followed.clock
	case *Conn:
		return followed.clock
	}
	return nil
}

type stream struct {
	io.Reader
	reader
}

// Stream makes a pipe or a datagram socket a task until a read of it fails.
func (c *Clock) Stream(file *os.File) io.Reader { return stream{file, c.newReader(file)} }

func (s stream) Read(into []byte) (int, error) {
	s.await()
	n, err := s.Reader.Read(into)
	if err != nil {
		s.task.End()
	}
	return n, err
}

type packetConn struct {
	net.PacketConn
	reader
}

// PacketConn makes a UDP socket a task for good.
func (c *Clock) PacketConn(inner net.PacketConn) net.PacketConn {
	return packetConn{inner, c.newReader(inner)}
}

func (p packetConn) ReadFrom(into []byte) (int, net.Addr, error) {
	p.await()
	return p.PacketConn.ReadFrom(into)
}
