package history

// Keys is what a request carried that makes repeating it safe.
type Keys struct {
	// Key is the idempotency key.
	Key string `json:"key,omitempty"`
}
