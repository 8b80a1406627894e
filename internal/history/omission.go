package history

// Omission holds cells of a tool's plan that have no trial: some scenarios, on one route or on the whole tool.
type Omission struct {
	Kind      OmissionKind `json:"kind"`
	Reason    string       `json:"reason"`
	Route     Route        `json:"route,omitzero"`
	Scenarios []string     `json:"scenarios"`
}

// OmissionKind says whether a cell without a trial leaves something untested.
type OmissionKind string

// The kinds of omission.
const (
	NotApplicable OmissionKind = "not applicable"
	NotTried      OmissionKind = "not tried"
)
