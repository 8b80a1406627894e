package box

import (
	"fmt"
	"net"
	"os"

	"golang.org/x/net/bpf"
	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("bringing up the loopback interface: %w", err)
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	if err != nil {
		return fmt.Errorf("bringing up the loopback interface: %w", err)
	}
	return nil
}

// refusalSocket returns a raw socket that sees each refused connection: the kernel answers those with RST, ACK and
// sequence number 0.
func refusalSocket() ([]*os.File, error) {
	const sequenceOffset, flagsOffset, rstAck = 4, 13, 0x14
	filter, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadMemShift{},
		bpf.LoadIndirect{Off: flagsOffset, Size: 1},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: rstAck, SkipTrue: 3},
		bpf.LoadIndirect{Off: sequenceOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: 0, SkipTrue: 1},
		bpf.RetConstant{Val: 128},
		bpf.RetConstant{},
	})
	if err != nil {
		return nil, err
	}
	raw, err := net.ListenPacket("ip4:tcp", "0.0.0.0")
	if err != nil {
		return nil, err
	}
	return detach(raw, ipv4.NewPacketConn(raw).SetBPF(filter))
}
