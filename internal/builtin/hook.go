package builtin

import (
	"context"
	_ "embed"
	"fmt"
	"os"

	"github.com/mcpconform/conform/reference/settings"
)

const (
	envVariant = "CONFORM_BUILTIN_VARIANT"
	envListen  = "CONFORM_BUILTIN_LISTEN"
)

//go:embed settings.yaml
var shortSettings []byte

// init takes over the process before main or any test can run.
func init() {
	variant := os.Getenv(envVariant)
	if variant == "" {
		return
	}
	s, err := settings.Parse(shortSettings)
	if err == nil {
		server := FromEnv()
		server.Variant, server.Settings, server.Listen = variant, s, os.Getenv(envListen)
		err = server.Serve(context.Background(), os.Stderr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(0)
}
