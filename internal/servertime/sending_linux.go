package servertime

import "golang.org/x/sys/unix"

// sending reports whether a TCP socket holds bytes that its peer has not acknowledged. It also sends an acknowledgement
// that the kernel would hold back for 40 ms, since the peer's bytes count as on their way until then.
func sending(fd uintptr) bool {
	if unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) != nil {
		return false
	}
	unacknowledged, _ := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) // none, if the socket has failed
	return unacknowledged > 0
}

// windowIsClosed reports whether a TCP socket has bytes to send, and may send none although all others have arrived.
func windowIsClosed(fd uintptr) bool {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.Notsent_bytes > 0 && info.Unacked == 0
}
