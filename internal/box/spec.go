package box

// Spec describes a box.
type Spec struct {
	// Dir is the server's working directory. The default is the agent's own.
	Dir string
	// Home is the user's real home. Its entries are linked into the box's, so that toolchains there keep working.
	Home string
	// Writable names further directories that the server is likely to write in, such as that of its code.
	Writable []string
}
