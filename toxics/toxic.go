package toxics

import (
	"time"

	toxi "github.com/Shopify/toxiproxy/v2/toxics"
)

// Toxic is a network fault on the way from the upstream to its client.
type Toxic struct {
	name       string
	attributes toxi.Toxic
}

// String is toxiproxy's name for the fault.
func (t Toxic) String() string { return t.name }

// Latency delays all data by delay, give or take jitter.
func Latency(delay, jitter time.Duration) Toxic {
	return Toxic{"latency", &toxi.LatencyToxic{Latency: delay.Milliseconds(), Jitter: jitter.Milliseconds()}}
}

// Reset answers the upstream's first byte with a TCP RST. With TLS, that byte belongs to the handshake;
// to reset a connection after a request was read, have the upstream do it, and the proxy passes it on.
func Reset() Toxic { return Toxic{resetName, &toxi.ResetToxic{}} }

const resetName = "reset_peer"

// Timeout drops all data, and closes the connection once it has been idle for after. Zero keeps it open.
func Timeout(after time.Duration) Toxic {
	return Toxic{"timeout", &toxi.TimeoutToxic{Timeout: after.Milliseconds()}}
}

// Cut closes the connection once it has delivered that many bytes.
func Cut(bytes int64) Toxic { return Toxic{"limit_data", &toxi.LimitDataToxic{Bytes: bytes}} }

// Bandwidth limits the rate, in thousands of bytes a second.
func Bandwidth(kilobytesPerSecond int64) Toxic {
	return Toxic{"bandwidth", &toxi.BandwidthToxic{Rate: kilobytesPerSecond}}
}

// Slice delivers data in pieces of at most size bytes, with a pause after each.
func Slice(size int, pause time.Duration) Toxic {
	return Toxic{"slicer", &toxi.SlicerToxic{AverageSize: max(size, 1), Delay: int(pause.Microseconds())}}
}

// SlowClose keeps the connection open for delay after the upstream has closed it.
func SlowClose(delay time.Duration) Toxic {
	return Toxic{"slow_close", &toxi.SlowCloseToxic{Delay: delay.Milliseconds()}}
}
