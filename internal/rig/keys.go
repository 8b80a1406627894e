package rig

import (
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/mockupstream"
)

const keptOfField = 256

// keysOf masks a request's guards for the record.
func keysOf(e mockupstream.Exchange, secrets *secret.Set) history.Keys {
	guards := convention.Unseal(e)
	keep := func(f convention.Field) history.Field {
		return history.Field{Name: secrets.Keep(f.Name, keptOfField), Value: secrets.Keep(f.Value, keptOfField)}
	}
	keys := history.Keys{
		Key: secrets.Keep(guards.Key.Value, keptOfURL), KeyName: keep(guards.Key).Name, IgnoredKey: guards.IgnoredKey,
		Precondition: keep(guards.Precondition), Condition: keep(guards.Condition), Payload: guards.Payload,
	}
	if keys.Key == "" {
		for _, f := range guards.Ambiguous {
			keys.Ambiguous = append(keys.Ambiguous, keep(f))
		}
		for _, f := range guards.UUIDs {
			keys.UUIDs = append(keys.UUIDs, keep(f))
		}
	}
	return keys
}
