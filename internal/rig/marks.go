package rig

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// marked gives the next call a number of its own wherever its made-up arguments have their serial number. The mark is
// empty if they have none, or if another number would change a route.
func (t *trialRun) marked(recipe Recipe, arguments json.RawMessage) (_ json.RawMessage, mark string) {
	serial := sample.Serial(recipe.Replies.Learned().Seed)
	inRoute := func(route history.RouteUse) bool { return strings.Contains(route.ID.String(), serial) }
	if !bytes.Contains(arguments, []byte(serial)) || slices.ContainsFunc(recipe.Tool.Routes, inRoute) {
		return arguments, ""
	}
	// A mark keeps the serial's five digits, and stays clear of the numbers next to it, which list elements have.
	const first, step, span = 2000, 7, 7000
	number, _ := strconv.Atoi(serial)
	mark = strconv.Itoa(number + first + t.Rig.calls*step%span)
	t.upstream.Mark(serial, mark)
	return bytes.ReplaceAll(arguments, []byte(serial), []byte(mark)), mark
}
