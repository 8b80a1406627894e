package history

// Attempts returns a request of a trial and its retries.
//
// If the healthy run makes several requests on the route, only an identical request counts as a retry. If it makes one,
// a retry may have another body, such as one with a new timestamp. It may have another URL instead, if the URL also
// differs from the healthy run's.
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
