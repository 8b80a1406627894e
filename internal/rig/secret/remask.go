package secret

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

// Remask masks, in every string of a record, the credentials that were learned after the record was made. It also adds
// them to the lists of credentials in frames, exchanges and logs. It returns a copy of what it changes.
func Remask[T any](s *Set, record T) T {
	s.mu.Lock()
	r := remasker{late: &s.late, needles: needlesOf(s.credentials[s.fromSettings:])}
	nothingNew := len(r.needles) == 0 && len(s.learned) == 0
	s.mu.Unlock()
	if nothingNew {
		return record
	}
	for i := range r.needles {
		// A record also holds conform's own words, such as "response", which must stay as they are.
		r.needles[i].short = r.needles[i].short || r.needles[i].plain
	}
	masked, _ := r.value(reflect.ValueOf(&record).Elem())
	return masked.Interface().(T)
}

type remasker struct {
	late    *index
	needles []needle
}

func (r remasker) text(text string) string {
	return replace(text, 0, slices.Concat(findEach(r.needles, text, 0), r.late.find(text, 0), r.late.fragments(text)))
}

// value walks by reflection, so that a field that is added to the records cannot be forgotten here.
func (r remasker) value(v reflect.Value) (masked reflect.Value, changed bool) {
	switch v.Kind() {
	case reflect.String:
		if text := r.text(v.String()); text != v.String() {
			return reflect.ValueOf(text).Convert(v.Type()), true
		}
	case reflect.Pointer:
		if v.IsNil() {
			break
		}
		if element, changed := r.value(v.Elem()); changed {
			return copyOf(element).Addr(), true
		}
	case reflect.Interface:
		if !v.IsNil() {
			return r.value(v.Elem())
		}
	case reflect.Slice:
		return r.slice(v)
	case reflect.Map:
		return r.mapping(v)
	case reflect.Struct:
		return r.structure(v)
	}
	return v, false
}

func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (r remasker) slice(v reflect.Value) (masked reflect.Value, changed bool) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		original := v.Bytes()
		text := []byte(r.text(string(original)))
		if slices.Equal(text, original) {
			return v, false
		}
		if json.Valid(original) && !json.Valid(text) { // the credential was a number
			text, _ = json.Marshal(string(text))
		}
		return reflect.ValueOf(text).Convert(v.Type()), true
	}
	masked = v
	for i := range v.Len() {
		element, differs := r.value(v.Index(i))
		if !differs {
			continue
		}
		if !changed {
			masked, changed = reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v), true
		}
		masked.Index(i).Set(element)
	}
	return masked, changed
}

func (r remasker) mapping(v reflect.Value) (masked reflect.Value, changed bool) {
	if v.Len() == 0 {
		return v, false
	}
	masked = reflect.MakeMapWithSize(v.Type(), v.Len())
	for key, element := range v.Seq2() {
		key, keyDiffers := r.value(key)
		element, differs := r.value(element)
		masked.SetMapIndex(key, element)
		changed = changed || keyDiffers || differs
	}
	return masked, changed
}

func (r remasker) structure(v reflect.Value) (masked reflect.Value, changed bool) {
	masked = v
	for i := range v.NumField() {
		if !v.Field(i).CanInterface() {
			continue
		}
		field, differs := r.value(v.Field(i))
		if !differs {
			continue
		}
		if !changed {
			masked, changed = copyOf(v), true
		}
		masked.Field(i).Set(field)
	}
	if changed {
		listAgain(masked.Addr().Interface())
	}
	return masked, changed
}

// listAgain brings a record's lists of credentials up to date with its text.
func listAgain(record any) {
	switch record := record.(type) {
	case *history.Frame:
		record.Secrets = union(record.Secrets, NamesIn(record.Raw))
	case *history.Exchange:
		record.Secrets = union(record.Secrets, NamesIn(record.URL+record.Body))
	case *history.History:
		record.StderrSecrets = union(record.StderrSecrets, NamesIn(record.Stderr))
		// A call's result keeps much more of a response than its frame does.
		record.Frames = slices.Clone(record.Frames)
		for _, call := range record.Calls {
			i := slices.IndexFunc(record.Frames, func(f history.Frame) bool {
				return f.Type == history.Response && f.ID == call.ID
			})
			if i >= 0 && call.Result != nil {
				frame := &record.Frames[i]
				frame.Secrets = union(frame.Secrets, NamesIn(call.Result.Text+call.Result.Details))
			}
		}
	}
}
