package rig

// shortage reports that conform or the machine ran short of something since the last call. What the server did
// meanwhile says nothing about the server, so it must not be judged.
func (r *Rig) shortage() error {
	if r.box == nil {
		return nil
	}
	return r.box.Shortage()
}
