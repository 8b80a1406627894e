// Probe prints what a server would see of its container, and tries the addresses that it is given.
package main

import (
	"encoding/json"
	"net"
	"os"
	"time"
)

func main() {
	seen := struct {
		User                      int
		Dir, Greeting             string
		Args, Interfaces, Reached []string
		Resolver, Roots           string
	}{User: os.Getuid(), Greeting: os.Getenv("GREETING"), Args: os.Args[1:]}
	seen.Dir, _ = os.Getwd()
	resolver, _ := os.ReadFile("/etc/resolv.conf")
	seen.Resolver = string(resolver)
	roots, _ := os.ReadFile("/etc/roots.pem")
	seen.Roots = string(roots)
	interfaces, _ := net.Interfaces()
	for _, found := range interfaces {
		if found.Flags&net.FlagUp != 0 {
			seen.Interfaces = append(seen.Interfaces, found.Name)
		}
	}
	for _, address := range os.Args[1:] {
		if _, err := net.DialTimeout("tcp", address, 5*time.Second); err == nil {
			seen.Reached = append(seen.Reached, address)
		}
	}
	_ = json.NewEncoder(os.Stdout).Encode(seen)
}
