package report

import "slices"

// These copy no more than they return, since a run of 500 tools has 160,000 results.

func where[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// group splits items by a key, in order of first appearance. A group whose items were neighbours is a part of all.
func group[T any, K comparable](all []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for len(all) > 0 {
		key, n := keyOf(all[0]), 1
		for n < len(all) && keyOf(all[n]) == key {
			n++
		}
		if i, seen := index[key]; seen {
			groups[i] = append(groups[i], all[:n]...)
		} else {
			index[key], groups = len(groups), append(groups, slices.Clip(all[:n]))
		}
		all = all[n:]
	}
	return groups
}

// distinct returns the names that are not empty, in order of first appearance.
func distinct[T any](all []T, nameOf func(T) string) (names []string) {
	seen := map[string]bool{"": true}
	for _, item := range all {
		if name := nameOf(item); !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	return names
}
