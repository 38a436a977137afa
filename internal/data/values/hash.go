package values

import (
	"fmt"
	"hash/maphash"
)

// Hash stands for some content in a cache's key. It is seeded anew in each process, so it cannot be stored,
// and nobody can write two values that collide.
type Hash [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashComparable[T comparable](value T) Hash {
	return Hash{maphash.Comparable(seeds[0], value), maphash.Comparable(seeds[1], value)}
}

// HashBytes returns the hash of raw content.
func HashBytes(content []byte) Hash {
	return Hash{maphash.Bytes(seeds[0], content), maphash.Bytes(seeds[1], content)}
}

// And returns the hash of h followed by next.
func (h Hash) And(next Hash) Hash { return hashComparable([2]Hash{h, next}) }

// These set apart values that would otherwise hash alike, such as 1 and "1", or [] and {}.
const (
	tagList = iota + 1
	tagMap
	tagOther
)

// HashOf returns the hash of a value.
func HashOf(value any) Hash {
	switch typed := value.(type) {
	case string:
		return hashComparable(typed)
	case []any:
		hash := Hash{tagList}
		for _, item := range typed {
			hash = hash.And(HashOf(item))
		}
		return hash
	case Map:
		// A sum does not depend on the order of the keys.
		var sum Hash
		for key, item := range typed {
			member := hashComparable(key).And(HashOf(item))
			sum[0] += member[0]
			sum[1] += member[1]
		}
		return Hash{tagMap}.And(sum)
	default:
		text, isScalar := ScalarText(value)
		if !isScalar && value != nil {
			text = fmt.Sprintf("%T %#v", value, value) // Converted documents have further types in their rows.
		}
		return Hash{tagOther}.And(hashComparable(text))
	}
}
