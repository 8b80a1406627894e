// Package e2e holds the tests that run whole servers and the conform binary. None of them runs under -short.
package e2e
