package box

import (
	"encoding/binary"
	"io"
)

// WatchRefusals calls refused with the port of each IPv4 connection that nothing answered, until the result is
// closed. It is for boxes with a network of their own.
func (b *Box) WatchRefusals(refused func(port int)) (io.Closer, error) {
	_, files, err := b.ask(request{Op: opRefusals})
	if err != nil {
		return nil, err
	}
	go func() {
		packet := make([]byte, 128)
		for {
			if _, err := files[0].Read(packet); err != nil {
				return
			}
			tcpHeader := packet[4*(packet[0]&0x0f):]
			refused(int(binary.BigEndian.Uint16(tcpHeader)))
		}
	}()
	return files[0], nil
}
