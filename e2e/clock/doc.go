// Package clock tests the virtual clock with servers in Node, Python, Go and Java. It holds only tests.
package clock
