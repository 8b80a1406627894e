package report

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// pictureEvents is as many events as a picture has room for.
const pictureEvents = 20

// The span of the time axis, in the units of the picture's viewBox.
const (
	pictureLeft  = 100
	pictureRight = 930
)

// picture is a timeline laid out from left to right, in lanes.
type picture struct {
	Steps   []step
	Windows []window
	Labels  []label
}

type step struct {
	event
	// Number ties the step to its row in the table. X is where it starts, and ReplyX where its reply does.
	Number, X, ReplyX int
	// waitEndX is where the wait that the reply asked for ends.
	waitEndX int
}

// window is the wait that a Retry-After asked for.
type window struct{ X, Width int }

// label is text centred on X, in the row that Class names.
type label struct {
	Class, Text string
	X           int
}

func draw(events []event) picture {
	var drawn picture
	number := 0
	for _, e := range shorten(events, pictureEvents) {
		if e.Kind != gapEvent {
			number++
		}
		drawn.Steps = append(drawn.Steps, step{event: e, Number: number})
	}
	place(drawn.Steps)

	for _, s := range drawn.Steps {
		switch s.Kind {
		case gapEvent:
			continue
		case requestEvent:
			if s.Committed {
				drawn.label("upstream", s.X, "commit")
			}
			drawn.label("upstream", s.ReplyX, clip(s.Reply, 24))
		case callEvent, cancelEvent, progressEvent, successEvent, errorEvent:
			drawn.label("client", s.X, string(s.Kind))
		}
		drawn.label("time", s.X, moment(s.At))
		if s.NotBefore > s.Replied {
			drawn.Windows = append(drawn.Windows, window{X: s.ReplyX, Width: s.waitEndX - s.ReplyX})
			drawn.label("wait", (s.ReplyX+s.waitEndX)/2, "Retry-After "+span(s.NotBefore-s.Replied))
		}
	}
	return drawn
}

// label adds text where it covers no other. The table beneath the picture has all of it.
func (p *picture) label(class string, x int, text string) {
	const characterWidth = 7
	covers := func(other label) bool {
		return other.Class == class && 2*max(x-other.X, other.X-x) < characterWidth*(len(text)+len(other.Text)+1)
	}
	if text != "" && !slices.ContainsFunc(p.Labels, covers) {
		p.Labels = append(p.Labels, label{class, text, x})
	}
}

// place gives each moment an x of its own, so that order shows even within one millisecond.
func place(steps []step) {
	type point struct {
		at time.Duration
		x  *int
	}
	var moments []point
	for i := range steps {
		s := &steps[i]
		moments = append(moments, point{s.At, &s.X})
		if s.Kind == requestEvent {
			moments = append(moments, point{s.Replied, &s.ReplyX})
		}
		if s.NotBefore > s.Replied {
			moments = append(moments, point{s.NotBefore, &s.waitEndX})
		}
	}
	slices.SortStableFunc(moments, func(a, b point) int { return cmp.Compare(a.at, b.at) })

	// A pause grows with its logarithm, or a wait of seconds would squeeze all else into one line.
	offsets := make([]float64, len(moments))
	total := 0.0
	for i := 1; i < len(moments); i++ {
		total += 1 + math.Log1p((moments[i].at-moments[i-1].at).Seconds()*5)
		offsets[i] = total
	}
	for i, m := range moments {
		*m.x = pictureLeft + int(offsets[i]/max(total, 4)*(pictureRight-pictureLeft))
	}
}
