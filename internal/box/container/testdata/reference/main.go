// Reference is the built-in server alone, to put in an image.
package main

import _ "github.com/mcpconform/conform/internal/builtin"

func main() {}
