package apply

import "strconv"

// descend follows members and indexes into a decoded object.
func descend(value any, tokens ...string) (any, bool) {
	for _, token := range tokens {
		switch node := value.(type) {
		case map[string]any:
			var exists bool
			if value, exists = node[token]; !exists {
				return nil, false
			}
		case []any:
			index, err := strconv.Atoi(token)
			if err != nil || index < 0 || index >= len(node) {
				return nil, false
			}
			value = node[index]
		default:
			return nil, false
		}
	}
	return value, true
}
