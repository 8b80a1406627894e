//go:build !linux

package machine

// HasProcesses is only known on Linux.
func HasProcesses(int) bool { return true }

// FreeProcesses is only known on Linux.
func FreeProcesses() int { return Unlimited }

// RefusedForks is only known on Linux.
func RefusedForks() int { return 0 }

// OutOfMemoryKills is only known on Linux.
func OutOfMemoryKills() int { return 0 }
