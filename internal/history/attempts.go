package history

// Attempts returns a request of a trial and its repeats.
//
// Where the healthy run has several requests on the route, only an identical one is a repeat. Where it has one,
// a repeat may have another body, as with a timestamp in it; or another URL, if that is seen to vary by itself.
func (t *Tool) Attempts(h *History, first Exchange) []Exchange {
	healthy := t.Healthy.On(first.Route)
	alone := len(healthy) == 1
	// A new signed URL is no repeat of the old one.
	urlVaries := alone && healthy[0].URL != first.URL && (t.SignedURL == nil || t.SignedURL.Fetch != first.Route)
	return h.Where(func(e Exchange) bool {
		return e.Start >= first.Start && e.Route == first.Route &&
			(e.Identical(first) || alone && e.SameTarget(first) || urlVaries && e.Digest == first.Digest)
	})
}
