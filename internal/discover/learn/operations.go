package learn

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

const (
	// MaxVariants is how many variants of one tool's arguments are tried.
	MaxVariants = 500
	// VariantBudgets is how many times the budget of one search they may take together.
	VariantBudgets = 4
	// maxChoices is how many selectors one variant changes, as in resource=note, action=delete, confirm=true.
	maxChoices = 3
	// A selector is taken for data, such as a list of countries, if its first dataValues values all make the same
	// requests. Its other values then get no call if it is optional, and one if it is required.
	dataValues = 24
)

// unfitForLabel matches what --tool would split a name at, or read as a pattern.
var unfitForLabel = regexp.MustCompile(`[,"*?\[\]\s\pC]`)

// Operation is a variant of a tool's arguments that makes requests of its own, or that could not be made to work.
type Operation struct {
	// Label names the arguments that select it, as in "action=create".
	Label string
	// Known is the call that was found for it.
	Known *Known
}

// variant is a call whose selectors are to be varied.
type variant struct {
	*step
	choices []sample.Choice
	// labels are those of the choices that differ from the tool's first call.
	labels []string
	// flagsOnly says that it made the same requests as its parent, so that only a boolean is likely to change that.
	flagsOnly bool
	// unlikely says that its choice is optional too, so that one call with all booleans changed decides whether to go on.
	unlikely bool
}

// variation is the search for the operations of one tool.
type variation struct {
	in      Input
	observe func(candidate) (*step, error)
	found   []Operation
	// calls holds those whose requests are known, and errors the signatures of those that did not work.
	calls  []*step
	errors map[string]bool
	tried  map[string]bool
	// flipped says, by their arguments, whether the calls with all booleans changed made new requests.
	flipped map[string]bool
	// looped holds the writes of the operations with a longer list.
	looped []history.Route
	began  time.Time
	// cut says that a variant was left untried.
	cut bool
}

// Operations varies the enums, tags and booleans in the arguments of a tool's first call, and returns the variants that
// make other requests. It leaves alone what the config sets. The flag is false if a limit ended the search.
func Operations(ctx context.Context, in Input, first Outcome, attempt Attempt) ([]Operation, bool, error) {
	v := &variation{in: in, observe: observer(ctx, in.Tool, attempt), errors: map[string]bool{}, tried: map[string]bool{}}
	v.began, v.flipped = time.Now(), map[string]bool{}
	replies := first.Replies.Learn(func(l *reply.Learned) {
		l.Pages, l.Submitted, l.Stateless = reply.Pages{}, false, true
	})
	start := variant{step: observeCall(in.Tool, candidate{arguments: first.Arguments, replies: replies}, first.Best)}
	v.calls, v.errors[start.signature()] = []*step{start.step}, true
	queue := []variant{start}
	for i := 0; i < len(queue); i++ {
		if err := v.answerLookupWithNothing(queue[i]); err != nil {
			return nil, false, err
		}
		if err := v.lengthenLists(queue[i]); err != nil {
			return nil, false, err
		}
		children, err := v.vary(queue[i])
		if err != nil {
			return nil, false, err
		}
		queue = append(queue, children...)
	}
	for _, parent := range queue { // last, so that a write which a selector leads to is named after that
		if err := v.addOptionalArguments(parent); err != nil {
			return nil, false, err
		}
	}
	return v.found, !v.cut, nil
}

// vary tries each other value of each selector, and returns the variants that are worth varying in turn.
func (v *variation) vary(parent variant) (children []variant, err error) {
	if len(parent.labels) == maxChoices {
		return nil, nil
	}
	schema, given := sample.Parse(v.in.Tool.InputSchema), decodeObject(v.in.Config.Arguments)
	selectors := schema.Selectors(decodeObject(parent.arguments))
	open := slices.DeleteFunc(slices.Clone(selectors), func(selector sample.Selector) bool {
		chosen := slices.ContainsFunc(parent.choices, func(c sample.Choice) bool {
			return slices.Equal(c.Path, selector.Path)
		})
		_, configured := sample.Get(given, selector.Argument())
		return configured || chosen || !parent.isWorthVarying(selector, selectors)
	})
	if parent.flagsOnly {
		v.calls = append(v.calls, parent.step) // its value may have left a trace in a path
	}
	if parent.unlikely {
		if matter, err := v.flagsMatter(parent, open); !matter {
			return nil, err
		}
	}
	mayBeOn, err := v.hasFlagOnByDefault(parent, open)
	if err != nil {
		return nil, err
	}
	for _, selector := range open {
		before := len(v.found)
		for i, value := range selector.Values {
			isData := i >= dataValues && len(v.found) == before
			if isData && !selector.Required {
				break
			}
			if sample.Equal(value, selector.Current) || selector.Current == nil && value == false && !mayBeOn {
				continue
			}
			child, err := v.try(parent, selector, parent.choosing(selectors, selector, value))
			if err != nil {
				return nil, err
			}
			child.unlikely = child.flagsOnly && !selector.Required
			isFirstChoice := len(parent.labels) == 0 && !isData && (selector.Required || len(selector.Values) <= dataValues)
			if child.step != nil && (!child.flagsOnly || isFirstChoice) {
				children = append(children, child)
			}
		}
	}
	return children, nil
}

// flagsMatter reports whether a variant makes a new request once all of its booleans are changed too.
func (v *variation) flagsMatter(parent variant, selectors []sample.Selector) (bool, error) {
	arguments := decodeObject(parent.arguments)
	for _, selector := range selectors {
		if selector.IsFlag() {
			sample.Set(arguments, selector.Path, selector.Current != true)
		}
	}
	encoded := sample.Encode(arguments)
	matter, known := v.flipped[string(encoded)]
	if known || sample.Equal(arguments, decodeObject(parent.arguments)) || v.isSpent() {
		return matter, nil
	}
	at, err := v.observe(candidate{arguments: encoded, replies: parent.replies})
	if err != nil {
		return false, err
	}
	v.flipped[string(encoded)] = at.reached() && v.isNew(at, sample.Selector{})
	return v.flipped[string(encoded)], nil
}

// hasFlagOnByDefault reports whether it makes a difference to turn off the booleans whose defaults the schema does not
// give. One call tells that for all of them.
func (v *variation) hasFlagOnByDefault(parent variant, selectors []sample.Selector) (bool, error) {
	arguments := decodeObject(parent.arguments)
	for _, selector := range selectors {
		if selector.Current == nil && selector.Values[0] == false {
			sample.Set(arguments, selector.Path, false)
		}
	}
	if sample.Equal(arguments, decodeObject(parent.arguments)) || v.isSpent() {
		return false, nil
	}
	at, err := v.observe(candidate{arguments: sample.Encode(arguments), replies: parent.replies})
	if err != nil {
		return false, err
	}
	var optional sample.Selector
	return at.good != parent.good || !slices.Equal(at.requested(optional), parent.requested(optional)), nil
}

func (v *variation) isSpent() bool {
	return len(v.tried) > MaxVariants || v.in.Budget > 0 && time.Since(v.began) > VariantBudgets*v.in.Budget
}

// isWorthVarying leaves an optional enum, which is mostly a filter or an order, to the first call that can have it.
func (parent variant) isWorthVarying(selector sample.Selector, all []sample.Selector) bool {
	inNewMember := len(parent.labels) == 1 && slices.ContainsFunc(all, func(tag sample.Selector) bool {
		return tag.Tag && slices.Equal(tag.Path, parent.choices[len(parent.choices)-1].Path)
	})
	return selector.IsFlag() || len(parent.labels) == 0 || inNewMember || selector.Required && !parent.flagsOnly
}

// choosing returns a variant with one more choice, which is still to be tried. It stays in the members of unions that
// hold the selector.
func (parent variant) choosing(all []sample.Selector, selector sample.Selector, value any) variant {
	choices := slices.Clone(parent.choices)
	for _, tag := range all {
		union := tag.Path[:len(tag.Path)-1]
		holds := len(union) < len(selector.Path) && slices.Equal(union, selector.Path[:len(union)])
		if tag.Tag && holds && tag.Current != nil && !slices.Equal(tag.Path, selector.Path) {
			choices = append(choices, sample.Choice{Path: tag.Path, Value: tag.Current})
		}
	}
	return variant{
		choices: append(choices, sample.Choice{Path: selector.Path, Value: value}),
		labels:  append(slices.Clone(parent.labels), fmt.Sprint(sample.NameAt(selector.Path), "=", value)),
	}
}

// try makes one call of a variant, and searches on only if that fails in a new way. The step is nil if it was not
// tried.
func (v *variation) try(parent variant, selector sample.Selector, child variant) (variant, error) {
	in := v.in
	in.Known = &Known{Choices: child.choices}
	s := newSearch(in, maxCalls, v.observe)
	s.arguments = newArguments(in)
	kept := decodeObject(parent.arguments)
	if union := selector.Path[:len(selector.Path)-1]; selector.Tag && len(union) == 0 {
		clear(kept)
	} else if selector.Tag {
		sample.Delete(kept, union[:min(len(union), len(selector.Argument()))])
	}
	arguments := s.arguments.encode(overlay(s.arguments.generate(sample.Options{}), kept))
	if v.tried[string(arguments)] {
		return variant{}, nil
	}
	v.tried[string(arguments)] = true
	if v.isSpent() {
		v.cut = true
		return variant{}, nil
	}

	at := s.try(candidate{arguments: arguments, replies: parent.replies})
	if at == nil {
		return variant{}, s.err
	}
	failsAnew := !at.good && !v.errors[at.signature()]
	if failsAnew || !at.good && parent.good {
		v.errors[at.signature()] = true
		s.explore(at)
	}
	child.step = s.goFurther(s.best)
	if !at.good && len(child.routes()) < len(at.routes()) {
		child.step = at // the search only found a way round its requests
	}
	if selector.Required && !parent.pastes(selector) {
		selector.Values = nil // a value in a path then names an endpoint of its own
	}
	child.flagsOnly = slices.Equal(child.requested(selector), parent.requested(selector))
	// An action that fails after the lookup which it shares with others has not shown its own requests.
	stopsEarly := !child.reached() || selector.Required && child.flagsOnly && parent.good
	unreached := stopsEarly && !child.good && (failsAnew || parent.good)
	if unreached || child.reached() && v.isNew(child.step, selector) {
		v.add(child)
	}
	if unreached {
		child.step = nil
	}
	return child, s.err
}

// pastes reports whether a call put the value of a selector into the path of a read.
func (at *step) pastes(selector sample.Selector) bool {
	current := selector
	current.Values, selector.Values = []any{selector.Current}, nil
	return !selector.Tag && !slices.Equal(at.requested(current), at.requested(selector))
}

func (v *variation) add(child variant) {
	known := child.known()
	known.Choices = child.choices
	v.calls = append(v.calls, child.step)
	label := unfitForLabel.ReplaceAllString(strings.Join(child.labels, "+"), "_")
	for slices.ContainsFunc(v.found, func(other Operation) bool { return other.Label == label }) {
		label += "_"
	}
	v.found = append(v.found, Operation{Label: label, Known: known})
}

// isNew reports whether a call makes other requests than those known. With an optional argument, which often only turns
// a step off, it must make one more.
func (v *variation) isNew(at *step, selector sample.Selector) bool {
	own := at.requested(selector)
	return !slices.ContainsFunc(v.calls, func(earlier *step) bool {
		known := earlier.requested(selector)
		isMore := slices.ContainsFunc(own, func(request string) bool { return !slices.Contains(known, request) })
		return !isMore && (!selector.Required || len(own) == len(known))
	})
}
