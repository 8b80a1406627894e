// Package cli holds the tests that build the conform binary and use it as a user would. None of them runs under -short.
package cli
