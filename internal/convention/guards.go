package convention

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Field is a value of a request, with its header's name or its dotted path.
type Field struct{ Name, Value string }

// Guards are the parts of a request that may keep a repeat of it from taking effect twice.
type Guards struct {
	// Key is the idempotency key. Where each item of a batch has one, their values are joined.
	Key Field
	// IgnoredKey is the name of a key that this family of APIs does not honour.
	IgnoredKey string
	// Precondition always stops a repeat, as If-Match does. Condition may stop one, depending on its value.
	Precondition, Condition Field
	// Ambiguous fields are idempotency keys in some APIs only. UUIDs are other parameters that hold a UUID, and so
	// might be keys.
	Ambiguous, UUIDs []Field
	// Payload is a digest of the query and the body, without keys and trace ids.
	Payload string
}

// maxKept bounds what is kept of a request that is full of ids.
const maxKept = 8

var uuid = regexp.MustCompile(aUUID)

// GuardsOf finds the guards of a request. declared are the names or dotted paths of idempotency keys from the config,
// which take precedence over conventional names.
func GuardsOf(r Request, declared []string) Guards {
	fields := fieldsOf(r)
	families := familiesOf(r, fields)
	var guards Guards
	var given, conventional []field
	payload := sha256.New()
	for _, f := range fields {
		means, found := meaningOf(f, families), Field{strings.Join(f.path, "."), f.value}
		switch {
		case f.value == "":
		case slices.ContainsFunc(declared, f.isAt):
			given, means = append(given, f), key
		case means == key:
			conventional = append(conventional, f)
		case means == ignoredKey:
			guards.IgnoredKey = found.Name
		case means == precondition && guards.Precondition.Name == "":
			guards.Precondition = found
		case means == condition && f.value != "*":
			guards.Condition = found
		case means == ambiguous && len(guards.Ambiguous) < maxKept:
			guards.Ambiguous = append(guards.Ambiguous, found)
		case means == 0 && f.in != header && len(guards.UUIDs) < maxKept && uuid.MatchString(f.value):
			guards.UUIDs = append(guards.UUIDs, found)
		}
		if f.in != header && means != key && means != trace {
			_, _ = fmt.Fprintf(payload, "%q=%q", f.path, f.value) // a hash takes every write
		}
	}
	if len(given) == 0 {
		given = conventional
	}
	guards.Key, guards.Payload = keyOf(given), fmt.Sprintf("%x", payload.Sum(nil)[:8])
	return guards
}

// keyOf returns the first key. If each item of a batch has one, it joins their values.
func keyOf(keys []field) Field {
	if len(keys) == 0 {
		return Field{}
	}
	var values []string
	names := keys[0].names()
	for _, f := range keys {
		if f.in == keys[0].in && slices.Equal(f.names(), names) {
			values = append(values, f.value)
		}
	}
	return Field{strings.Join(names, "."), strings.Join(values, ",")}
}

// isAt reports whether the field's path ends in a dotted path, which may leave out positions in lists.
func (f field) isAt(dotted string) bool {
	suffix := strings.ToLower("." + strings.NewReplacer("[", ".", "]", "").Replace(dotted))
	return slices.ContainsFunc([][]string{f.path, f.names()}, func(path []string) bool {
		return strings.HasSuffix(strings.ToLower("."+strings.Join(path, ".")), suffix)
	})
}

// fieldName is one field name from the table, prepared for matching.
type fieldName struct {
	row
	name   string
	values *regexp.Regexp
}

var fieldNames = sync.OnceValue(func() (names []fieldName) {
	for _, r := range table {
		for name := range strings.SplitSeq(r.names, ",") {
			if r.means < reads {
				names = append(names, fieldName{r, plain(name), regexp.MustCompile(r.value)})
			}
		}
	}
	return names
})

func meaningOf(f field, families []family) meaning {
	var best fieldName
	name := plain(f.name())
	for _, known := range fieldNames() {
		mayHavePrefix := known.family == 0 && known.means != precondition && known.means != condition
		if len(known.name) >= len(best.name) && (name == known.name || mayHavePrefix && strings.HasSuffix(name, known.name)) &&
			known.family.among(families) && (known.in == 0 || known.in&f.in != 0) && known.values.MatchString(f.value) {
			best = known
		}
	}
	return best.means
}

// plain keeps the letters and digits of a name, in lower case.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
}
