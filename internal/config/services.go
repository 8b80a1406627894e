package config

import (
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Service is a real dependency, which is started once for each instance of the server.
type Service struct {
	Name string
	// Host and Port are what the server connects to. The host of an HTTP service may be a glob.
	Host string
	Port int
	HTTP bool
	// Command starts the service. With an Image, it holds the image's arguments.
	Command []string
	Image   string
	// OwnPort is where the service itself listens, or zero for any port.
	OwnPort int
	Env     map[string]string
	// Dir is the directory of the config, where commands run unless they are in an image.
	Dir string
	// Ready succeeds once the service takes requests, Setup runs after that, and Count prints a number of effects.
	Ready, Setup, Count []string
}

var serviceName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

func (n node) services() []Service {
	var services []Service
	for _, entry := range n.entries() {
		service := entry.value.service(entry.name)
		for _, other := range services {
			// In the sandbox all host names resolve to one address, so only HTTP services can share a port: Host tells
			// them apart.
			if service.Port != 0 && other.Port == service.Port && (!other.HTTP || !service.HTTP || other.Host == service.Host) {
				entry.value.fail("the service %s has port %d too; give each its own", other.Name, other.Port)
			}
		}
		services = append(services, service)
	}
	return services
}

func (n node) service(name string) Service {
	service := Service{Name: name, Dir: n.doc.dir}
	command := func(n node) []string { return n.command(n.doc.dir) }
	sound := n.read(fields{
		"address":  func(n node) { service.Host, service.Port = n.serviceAddress() },
		"protocol": func(n node) { service.HTTP = n.choice("tcp", "http") == "http" },
		"command":  set(&service.Command, command),
		"image":    set(&service.Image, node.text),
		"port":     set(&service.OwnPort, between(1, highestPort)),
		"env":      set(&service.Env, pairs(CheckVariable)),
		"ready":    set(&service.Ready, command),
		"setup":    set(&service.Setup, command),
		"count":    set(&service.Count, command),
	})
	switch {
	case !sound:
	case !serviceName.MatchString(name):
		n.fail("name a service with lowercase letters, digits, - and _, such as db")
	case service.Port == 0:
		n.fail("a service needs the address that the server connects to, such as address: db.example.test:5432")
	case service.Image == "" && len(service.Command) == 0:
		n.fail("a service needs a command or an image")
	case !service.HTTP && (service.Port == 80 || service.Port == 443):
		n.fail("port %d is for HTTP; add protocol: http, or use another port", service.Port)
	}
	if service.Image == "" {
		for _, words := range [][]string{service.Command, service.Ready, service.Setup, service.Count} {
			for i, word := range words {
				words[i] = expandHome(word)
			}
		}
	}
	// A service that is not given ${port} is assumed to listen on the port of its address.
	toldPort := slices.ContainsFunc(service.Command, holdsPort)
	for _, value := range service.Env {
		toldPort = toldPort || holdsPort(value)
	}
	if service.OwnPort == 0 && !toldPort {
		service.OwnPort = service.Port
	}
	return service
}

func holdsPort(text string) bool { return strings.Contains(text, "${port}") }

func (n node) serviceAddress() (string, int) {
	text, ok := n.scalar()
	host, digits, err := net.SplitHostPort(text)
	port, _ := strconv.ParseUint(digits, 10, 16)
	switch ip := net.ParseIP(host); {
	case !ok:
	case err != nil || host == "" || port == 0 || strings.ContainsAny(host, "/@ "):
		n.fail("expected a host and a port, such as db.example.test:5432")
	case ip != nil && !ip.IsLoopback():
		n.fail("the sandbox has no network but loopback; give the server a host name, or localhost")
	default:
		return strings.ToLower(host), int(port)
	}
	return "", 0
}
