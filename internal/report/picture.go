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
}

type step struct {
	event
	// Number ties the step to its row in the table. X is where it starts, and ReplyX where its reply does.
	Number, X, ReplyX int
	// Labelled says that there is room for its time on the axis.
	Labelled bool
}

// window is the wait that a Retry-After asked for.
type window struct {
	X, Width int
	Label    string
}

func draw(events []event) picture {
	events = shorten(events, pictureEvents)
	// Each event has a place of its own, so that order shows even between events of one millisecond.
	type moment struct {
		at time.Duration
		x  *int
	}
	var moments []moment
	var drawn picture
	drawn.Steps = make([]step, len(events))
	windowEnds := make([]int, len(events))
	number := 0
	for i, e := range events {
		s := &drawn.Steps[i]
		s.event = e
		moments = append(moments, moment{e.At, &s.X})
		if e.Kind == requestEvent {
			moments = append(moments, moment{e.Replied, &s.ReplyX})
		}
		if e.NotBefore > e.Replied {
			moments = append(moments, moment{e.NotBefore, &windowEnds[i]})
		}
		if e.Kind != gapEvent {
			number++
			s.Number = number
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })

	// A pause grows with its logarithm, or a wait of seconds would squeeze all else into one line.
	offsets := make([]float64, len(moments))
	total := 0.0
	for i := 1; i < len(moments); i++ {
		total += 1 + math.Log1p((moments[i].at-moments[i-1].at).Seconds()*20)
		offsets[i] = total
	}
	for i, m := range moments {
		*m.x = pictureLeft + int(offsets[i]/max(total, 6)*(pictureRight-pictureLeft))
	}

	const labelWidth, windowLabelWidth = 62, 130
	lastLabel, lastWindowLabel := -labelWidth, -windowLabelWidth
	for i := range drawn.Steps {
		s := &drawn.Steps[i]
		if s.Kind != gapEvent && s.X-lastLabel >= labelWidth {
			s.Labelled, lastLabel = true, s.X
		}
		if s.NotBefore > s.Replied {
			w := window{X: s.ReplyX, Width: windowEnds[i] - s.ReplyX}
			if w.X-lastWindowLabel >= windowLabelWidth {
				w.Label, lastWindowLabel = "Retry-After "+span(s.NotBefore-s.Replied), w.X
			}
			drawn.Windows = append(drawn.Windows, w)
		}
	}
	return drawn
}
