package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// frontier picks the next sequence to run: the shortest one left in the tree, or a random one.
type frontier struct {
	tools  []string
	random *rand.Rand
	// levels holds the tree by the number of faults, from 1.
	levels []level
	// fired holds the calls with one fault and with two faults in which every fault fired. Random sequences are built
	// from them.
	fired [2][]Call
	// turns counts the sequences handed out. drawing counts the random ones that are running, and drawn those that have ended.
	turns, drawing, drawn int
}

type level struct {
	waiting     []Call
	known, done int
}

func (f *frontier) add(calls []Call) {
	for _, call := range calls {
		for len(f.levels) < len(call.Faults) {
			f.levels = append(f.levels, level{})
		}
		l := &f.levels[len(call.Faults)-1]
		l.waiting, l.known = append(l.waiting, call), l.known+1
	}
}

// next returns the next sequence, or nil if there is none until a running one ends.
//
// Beyond two faults the tree can be too large for any budget, so from there every fourth sequence is random. While the
// tree can still grow, only a few random ones run at once, to leave instances free for its new branches.
func (f *frontier) next() Sequence {
	const shallow, share, few = 2, 4, 4
	f.turns++
	depth := slices.IndexFunc(f.levels, func(l level) bool { return len(l.waiting) > 0 })
	growing := slices.ContainsFunc(f.levels, func(l level) bool { return l.done < l.known })
	canDraw := len(f.fired[0]) > 0 && (!growing || f.drawing < few)
	if canDraw && (depth < 0 || depth >= shallow && f.turns%share == 0) {
		f.drawing++
		return f.draw()
	}
	if depth < 0 {
		return nil
	}
	l := &f.levels[depth]
	call := l.waiting[0]
	l.waiting = l.waiting[1:]
	return Sequence{call}
}

// finish records a sequence that has been run, and adds its branches to the tree.
func (f *frontier) finish(s Sequence, tool *history.Tool, h *history.History) {
	if len(s) > 1 {
		f.drawing, f.drawn = f.drawing-1, f.drawn+1
		return
	}
	call := s[0]
	f.levels[len(call.Faults)-1].done++
	f.add(call.branches(tool, h))
	waits := slices.ContainsFunc(call.Faults, func(p Placed) bool { return p.Fault.Break == history.Silence })
	if n := len(call.Faults); n <= len(f.fired) && len(h.Faulted()) == n && !waits && h.EndedBy == history.EndedByResult {
		// Trials end in any order, so sort the calls to keep the random choices reproducible from the seed.
		at, _ := slices.BinarySearchFunc(f.fired[n-1], s.ID(), func(c Call, id string) int { return strings.Compare(Sequence{c}.ID(), id) })
		f.fired[n-1] = slices.Insert(f.fired[n-1], at, call)
	}
}

// draw builds a random sequence of two to four calls, most with one fault. It finds state that one call leaves for the
// next.
func (f *frontier) draw() (s Sequence) {
	for range 2 + f.random.IntN(3) {
		among := f.fired[0]
		switch choice := f.random.IntN(6); {
		case choice == 0 && len(s) > 0:
			s = append(s, Call{Tool: f.tools[f.random.IntN(len(f.tools))]})
			continue
		case choice == 1 && len(f.fired[1]) > 0:
			among = f.fired[1]
		}
		s = append(s, among[f.random.IntN(len(among))])
	}
	return s
}

// coverage says how much was tried. A level of the tree is complete only if all the levels above it are.
func (f *frontier) coverage() string {
	var whole, depth, more int
	for i, l := range f.levels {
		if i == depth && l.done == l.known {
			whole, depth = whole+l.done, depth+1
		} else {
			more += l.done
		}
	}
	var text string
	switch {
	case len(f.levels) == 0:
		return "Tried no sequence, since no tool made a request."
	case depth == 0:
		text = fmt.Sprintf("Tried %d of the %d sequences of 1 fault", f.levels[0].done, f.levels[0].known)
		more -= f.levels[0].done
	case depth == 1:
		text = fmt.Sprintf("Tried all %d sequences of 1 fault", whole)
	default:
		text = fmt.Sprintf("Tried all %d sequences of up to %d faults", whole, depth)
	}
	if depth == len(f.levels) {
		text += ", which is the whole tree"
	} else if more > 0 {
		text += fmt.Sprintf(", and %d longer ones", more)
	}
	if f.drawn > 0 {
		text += fmt.Sprintf(", and %d drawn at random over several calls", f.drawn)
	}
	return text + "."
}
