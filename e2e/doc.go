// Package e2e holds the tests that run the engine against the reference and its variants, as real processes.
package e2e
