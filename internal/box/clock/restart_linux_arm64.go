package clock

// restartFileCall does nothing here, where the kernel has chosen whether to restart a call before the tracer is told.
func restartFileCall(int) {}
