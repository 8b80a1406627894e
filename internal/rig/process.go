package rig

import (
	_ "embed"
	"errors"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/history"
)

//go:embed redirect.cjs
var nodeRedirect []byte

func (r *Rig) startProcess() error {
	env, err := r.environment()
	if err != nil {
		return err
	}
	var command []string
	for _, word := range r.target.Config.Server.Command {
		command = append(command, r.expand(word))
	}
	r.strainAtStart = readStrain()
	if r.process, err = r.startOnClock(command, env); err != nil {
		return err
	}
	r.onClose(func() error {
		return errors.Join(r.process.Stdin.Close(), r.process.Stdout.Close(), r.process.Stderr.Close())
	})
	r.logged = make(chan struct{})
	stderr := r.clock.Stream(r.process.Stderr)
	go func() {
		defer close(r.logged)
		r.tap.ReadLog(stderr)
	}()
	if r.overHTTP() {
		go r.tap.ReadLog(r.clock.Stream(r.process.Stdout))
	}
	return nil
}

func (r *Rig) startOnClock(command, env []string) (*box.Process, error) {
	if r.target.Clock().Name == history.RealClock {
		return r.box.Start(command, env)
	}
	process, err := r.box.StartOnClock(command, env, clock.Neighbours{Isolated: r.target.Capture.Isolated(), Ports: r.ownPorts()})
	if r.virtual = err == nil; r.virtual && process.RealTime != "" {
		r.loseClock(process.RealTime)
	}
	return process, err
}

// ownPorts are those of the connections between the server and the rig.
func (r *Rig) ownPorts() []int {
	ports := []int{r.port}
	for _, addr := range []string{r.proxy.Addr(), r.resolverAddr} {
		parsed, _ := netip.ParseAddrPort(addr) // a socket's address always parses
		ports = append(ports, int(parsed.Port()))
	}
	return ports
}

// closeInput closes the server's stdin. This process holds the only write end, so the server reads EOF.
func (r *Rig) closeInput() error {
	if r.process == nil {
		return errors.New("conform did not start this server, so it cannot close its input")
	}
	if err := r.process.Stdin.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

func (r *Rig) environment() ([]string, error) {
	t := r.target
	own := filepath.Join(r.box.Scratch, ".conform")
	env := maps.Clone(t.Inherited)
	env["HOME"] = r.box.Scratch
	env["npm_config_update_notifier"] = "false" // or npm's own request would be taken for the server's
	if !t.Capture.Isolated() {
		env["TMPDIR"] = own
	}
	for name, value := range t.Config.Server.Env {
		env[name] = r.expand(value)
	}
	// The capture's own settings come last: a real proxy or CA bundle in the user's would defeat it.
	err := r.giveTrust(own, env)
	if t.Capture == history.ByProxy {
		for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"} {
			env[name] = "http://" + r.proxy.Addr()
			env[strings.ToLower(name)] = env[name]
		}
		delete(env, "NO_PROXY")
		delete(env, "no_proxy")
		host, port, _ := net.SplitHostPort(r.proxy.Addr()) // a listener's address has both
		addJavaProperties(env, "http.proxyHost="+host, "http.proxyPort="+port, "https.proxyHost="+host, "https.proxyPort="+port)
		preload := filepath.Join(own, "redirect.cjs")
		env["NODE_OPTIONS"] = strings.TrimSpace("--require " + strconv.Quote(preload) + " " + env["NODE_OPTIONS"])
		err = errors.Join(err, r.box.WriteFile(preload, nodeRedirect))
	}

	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs, err
}

// expand fills in the placeholders that differ between instances.
func (r *Rig) expand(text string) string {
	return strings.NewReplacer(
		"${upstream.url}", r.upstreamURL, "${upstream.dns}", r.resolverAddr,
		"${port}", strconv.Itoa(r.port), scratchPlaceholder, r.scratch(),
	).Replace(text)
}

const scratchPlaceholder = "${scratch}"

// scratch leaves the placeholder as it is for a server that is already running, since it has no box.
func (r *Rig) scratch() string {
	if r.box == nil {
		return scratchPlaceholder
	}
	return r.box.Scratch
}

// exited is closed when the server's process has ended. It never is for a server that is not ours.
func (r *Rig) exited() <-chan struct{} {
	if r.process == nil {
		return nil
	}
	return r.process.Done
}

func (r *Rig) exit() string {
	select {
	case <-r.exited():
		return r.process.Exit
	default:
		return ""
	}
}
