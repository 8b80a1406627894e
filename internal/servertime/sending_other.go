//go:build !linux

package servertime

// sending is not needed where no clock jumps.
func sending(uintptr) bool { return false }

func windowIsClosed(uintptr) bool { return false }
