package box

import (
	"encoding/binary"
	"io"

	"github.com/mcpconform/conform/internal/servertime"
)

// WatchRefusals calls refused with the port of each IPv4 connection that nothing answered, until the result is
// closed. It is for boxes with a network of their own.
func (b *Box) WatchRefusals(clock *servertime.Clock, refused func(port int)) (io.Closer, error) {
	_, files, err := b.ask(request{Op: opRefusals})
	if err != nil {
		return nil, err
	}
	packets := clock.Stream(files[0])
	go func() {
		packet := make([]byte, 128)
		for {
			if _, err := packets.Read(packet); err != nil {
				return
			}
			tcpHeader := packet[4*(packet[0]&0x0f):]
			refused(int(binary.BigEndian.Uint16(tcpHeader)))
		}
	}()
	return files[0], nil
}
