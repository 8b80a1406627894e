package history

import "regexp"

var operationLabel = regexp.MustCompile(`\[[^\[=]+=.*\]$`)

// OperationName names a variant of a tool by the arguments that select it, as in manage_notes[action=create].
// A run treats an operation as one more tool.
func OperationName(tool, label string) string { return tool + "[" + label + "]" }

// ToolOf returns the name of the tool that an operation belongs to. Any other name stays as it is.
func ToolOf(name string) string { return operationLabel.ReplaceAllString(name, "") }
