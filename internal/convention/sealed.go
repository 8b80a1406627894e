package convention

// Sealed lets a public type carry Guards without making them part of the public API. The type embeds Sealed under an
// unexported name, and only code that can import this package can read the Guards, with [Unseal].
type Sealed struct{ guards Guards }

// Seal wraps guards for embedding.
func Seal(guards Guards) Sealed { return Sealed{guards} }

// Unseal returns the Guards of a value that embeds [Sealed].
func Unseal(carrier interface{ unseal() Guards }) Guards { return carrier.unseal() }

func (s Sealed) unseal() Guards { return s.guards }
