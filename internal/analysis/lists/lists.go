// Package lists makes new slices from others. Each keeps their order, on which
// the figures depend, and is nil if it has no elements.
package lists

import "slices"

// Map gives something of each element.
func Map[T, V any](all []T, of func(T) V) []V {
	values := slices.Grow([]V(nil), len(all))
	for _, e := range all {
		values = append(values, of(e))
	}
	return values
}

// Where gives the elements that pass a test.
func Where[T any](all []T, test func(T) bool) (some []T) {
	for _, e := range all {
		if test(e) {
			some = append(some, e)
		}
	}
	return some
}

// Groups gathers the elements that share a key, in the order in which the keys first come.
func Groups[T any, K comparable](all []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, e := range all {
		k := key(e)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], e)
	}
	return groups
}

// Distinct gives each element once.
func Distinct[T comparable](all []T) []T {
	return Map(Groups(all, func(e T) T { return e }), func(same []T) T { return same[0] })
}
