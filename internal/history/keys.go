package history

// Keys are the parts of a request that may make it safe to repeat. A saved run of format 1 has only Key.
type Keys struct {
	// Key is the idempotency key, and KeyName its header or dotted path.
	Key     string `json:"key,omitempty"`
	KeyName string `json:"keyName,omitempty"`
	// IgnoredKey is the name of a key that the API does not honour.
	IgnoredKey string `json:"ignoredKey,omitempty"`
	// Precondition no longer holds once the request has taken effect. Condition may still hold.
	Precondition Field `json:"precondition,omitzero"`
	Condition    Field `json:"condition,omitzero"`
	// Ambiguous fields are idempotency keys in some APIs only. UUIDs are other parameters that hold a UUID, and so
	// might be keys. Both are kept only if there is no Key.
	Ambiguous []Field `json:"ambiguous,omitempty"`
	UUIDs     []Field `json:"uuids,omitempty"`
	// Payload is a digest of the query and the body, without keys and trace ids.
	Payload string `json:"payload,omitempty"`
}

// Field is a value of a request, with its header's name or its dotted path.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Guarded reports whether the request has an idempotency key or a condition, which suggests that it is a write.
func (k Keys) Guarded() bool {
	return k.Key != "" || k.IgnoredKey != "" || k.Precondition.Name != "" || k.Condition.Name != ""
}
