//go:build amd64 || arm64

package clock

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// socket is a connected socket of the program.
type socket struct {
	local, peer netip.AddrPort
	// peerPID is set instead for a Unix socket.
	peerPID int
	// sending says that it holds bytes that its peer has not acknowledged.
	sending bool
}

func canSeeSockets(pid int) error {
	return withDescriptors(pid, []int{0}, func(int) {})
}

// withDescriptors calls use with a copy of each of a process's descriptors.
func withDescriptors(pid int, numbers []int, use func(copied int)) error {
	if len(numbers) == 0 {
		return nil
	}
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer func() { _ = unix.Close(handle) }()
	for _, number := range numbers {
		copied, err := unix.PidfdGetfd(handle, number, 0)
		if err != nil {
			return os.NewSyscallError("pidfd_getfd", err)
		}
		use(copied)
		_ = unix.Close(copied) // the program still has it
	}
	return nil
}

func socketNumbers(tid int) (numbers []int, err error) {
	dir, err := unix.Open("/proc/"+strconv.Itoa(tid)+"/fd", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("listing its descriptors: %w", err)
	}
	defer func() { _ = unix.Close(dir) }()
	var entries [4096]byte
	for {
		n, err := unix.ReadDirent(dir, entries[:])
		if n <= 0 {
			return numbers, err
		}
		_, _, names := unix.ParseDirent(entries[:n], -1, nil)
		for _, name := range names {
			var target [8]byte
			if n, _ := unix.Readlinkat(dir, name, target[:]); n > 0 && strings.HasPrefix(string(target[:n]), "socket:") {
				number, _ := strconv.Atoi(name)
				numbers = append(numbers, number)
			}
		}
	}
}

// sockets lists the connected sockets of a process through one of its threads. Listing all descriptors takes a third of
// a step, so it is done again only if a socket was made or closed since.
func (p *process) sockets(tid, made int) (sockets []socket, err error) {
	current := p.listedAt == made
	if !current {
		if p.socketNumbers, err = socketNumbers(tid); err != nil {
			return nil, err
		}
		p.listedAt = made
	}
	err = withDescriptors(p.pid, p.socketNumbers, func(copied int) {
		if s, connected := describe(copied); connected {
			sockets = append(sockets, s)
		}
	})
	if current && errors.Is(err, unix.EBADF) {
		p.listedAt = 0
		return p.sockets(tid, made)
	}
	return sockets, err
}

func describe(file int) (s socket, connected bool) {
	peer, err := unix.Getpeername(file)
	if err != nil {
		return s, false
	}
	if _, isUnix := peer.(*unix.SockaddrUnix); isUnix {
		credentials, err := unix.GetsockoptUcred(file, unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err != nil {
			return s, false
		}
		return socket{peerPID: int(credentials.Pid)}, true
	}
	local, _ := unix.Getsockname(file) // a socket that has a peer has a name
	s.local, s.peer = addressOf(local), addressOf(peer)
	// This sends an acknowledgement that the kernel would hold back for 40 ms, which the other side waits for.
	if unix.SetsockoptInt(file, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) == nil {
		unacknowledged, _ := unix.IoctlGetInt(file, unix.SIOCOUTQ)
		s.sending = unacknowledged > 0
	}
	return s, s.peer.IsValid()
}

func addressOf(address unix.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
	}
	return netip.AddrPort{}
}

// stranger returns an error if the program is connected to something that may be working for it unseen, such as a
// database or the daemon behind `docker run`.
func (t *Tracer) stranger(sockets []socket, n Neighbours) error {
	for _, s := range sockets {
		switch {
		case n.Isolated:
		case !s.peer.IsValid():
			if t.threads[s.peerPID] == nil && unix.Kill(s.peerPID, 0) != unix.ESRCH {
				return fmt.Errorf("it is connected to process %d, whose work conform cannot see", s.peerPID)
			}
		case s.peer.Addr().IsLoopback() && (slices.Contains(n.Ports, int(s.peer.Port())) || slices.Contains(n.Ports, int(s.local.Port()))):
		case !slices.ContainsFunc(sockets, func(other socket) bool { return other.local == s.peer }):
			return fmt.Errorf("it is connected to %s, whose work conform cannot see", s.peer)
		}
	}
	return nil
}
