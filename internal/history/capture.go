package history

// Capture is how the server's traffic gets to the mock.
type Capture string

// The capture modes. Uncaptured is for a hosted server, whose upstream is out of reach.
const (
	InSandbox   Capture = "sandbox"
	InContainer Capture = "container"
	ByProxy     Capture = "proxy"
	ByEnv       Capture = "env"
	Uncaptured  Capture = "none"
)

// Isolated reports whether the server can reach nothing but the mock.
func (c Capture) Isolated() bool { return c == InSandbox || c == InContainer }
