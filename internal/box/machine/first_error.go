package machine

import "sync/atomic"

// FirstError keeps the first error of work that runs in the background. The zero value is ready for concurrent use.
type FirstError struct{ first atomic.Pointer[error] }

// Record keeps err unless an earlier error is kept already.
func (f *FirstError) Record(err error) { f.first.CompareAndSwap(nil, &err) }

// Err returns the error that was kept, or nil.
func (f *FirstError) Err() error {
	if err := f.first.Load(); err != nil {
		return *err
	}
	return nil
}
