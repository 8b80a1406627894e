package rig

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mcpconform/conform/internal/box/machine"
)

const (
	// idleDescriptors are the agent's socket and process, the server's streams and exit status, the mock's listener,
	// the resolver, the watch on refusals, and ports 80 and 443.
	idleDescriptors = 11
	// Each upstream connection has a socket on both sides of toxiproxy and one in the mock. Scenarios make up to
	// three calls at once, and one more connection may be closing.
	busyDescriptors = 3 * 4
	// agentThreads stands in for a measurement where there is none.
	agentThreads = 4
)

// Descriptors is how many file descriptors of this process a rig needs at work.
func (t *Target) Descriptors() int {
	return idleDescriptors + len(t.Config.Upstream.Ports) + busyDescriptors + len(t.Services)*(idleDescriptors+busyDescriptors)
}

// Processes is how many processes and threads a rig needs at work: twice what the first had before it did any.
func (t *Target) Processes() int { return 2 * max(t.firstThreads, agentThreads) }

// strain counts what the kernel has done for lack of room. It tells no process, so a rig compares two readings.
type strain struct{ refusedForks, kills int }

func readStrain() strain { return strain{machine.RefusedForks(), machine.OutOfMemoryKills()} }

// shortageSince needs the server to have ended before it counts a kill, which may have been any process's.
func (now strain) shortageSince(before strain, serverEnded bool) error {
	switch {
	case now.refusedForks > before.refusedForks:
		return machine.OutOfProcesses(errors.New("the kernel refused to start one"))
	case now.kills > before.kills && serverEnded:
		return machine.OutOfMemory(errors.New("the server ended, and the kernel killed a process to free some"))
	}
	return nil
}

// shortage reports that conform or the machine ran short of descriptors, processes or memory while the rig was in
// use. What the server did meanwhile says nothing about the server, so it must not be judged, and the rig is spent.
func (r *Rig) shortage() error {
	var err error
	if r.mock != nil && r.proxy != nil {
		err = cmp.Or(r.proxy.Err(), r.mock.Err())
		err = cmp.Or(machine.ShortageIn(err), err)
	}
	if err == nil && r.target.Launch != nil {
		err = r.machineShortage()
	}
	if err == nil && r.box != nil {
		err = cmp.Or(r.box.Shortage(), r.services.Err())
	}
	r.spent = r.spent || err != nil
	return err
}

func (r *Rig) machineShortage() error {
	// Nothing counts the forks that `ulimit -u` refuses, so being close to it has to count as meeting it.
	if needed := r.target.Processes(); !machine.HasProcesses(needed) {
		return machine.OutOfProcesses(fmt.Errorf("fewer than %d more may start", needed))
	}
	if r.process == nil {
		return nil
	}
	return readStrain().shortageSince(r.strainAtStart, r.exit() != "")
}
