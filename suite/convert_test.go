package suite

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// This fails too if a step gains a key in YAML that the public types lack.
func TestConversionKeepsEveryField(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scenario := rapid.Make[Scenario]().Draw(t, "scenario")
		assertSameFields(t, reflect.ValueOf(scenario), reflect.ValueOf(scenario.internal("here")), "Scenario")
	})
}

func assertSameFields(t *rapid.T, public, internal reflect.Value, path string) {
	require.True(t, public.IsValid(), "%s is missing", path)
	switch internal.Kind() {
	case reflect.Struct:
		for field, value := range internal.Fields() {
			if field.Name != "Source" {
				assertSameFields(t, public.FieldByName(field.Name), value, path+"."+field.Name)
			}
		}
	case reflect.Pointer:
		require.Equal(t, public.IsNil(), internal.IsNil(), path)
		if !public.IsNil() {
			assertSameFields(t, public.Elem(), internal.Elem(), path)
		}
	case reflect.Slice:
		require.Equal(t, public.Len(), internal.Len(), path)
		for i := range public.Len() {
			assertSameFields(t, public.Index(i), internal.Index(i), path)
		}
	default:
		assert.EqualValues(t, public.Interface(), internal.Interface(), path)
	}
}
