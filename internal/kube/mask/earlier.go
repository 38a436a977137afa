package mask

import "strings"

// AddEarlier adds what a live object has in the very place where the wanted one has a known secret. That is the
// password from before a change, which nothing else remembers.
func (s *Secrets) AddEarlier(live, wanted any) {
	switch wanted := wanted.(type) {
	case map[string]any:
		members, _ := live.(map[string]any)
		for key, member := range wanted {
			if _, last := lastTwo(wordsOf(key)); !names.Has(last) {
				s.AddEarlier(members[key], member)
			}
		}
	case []any:
		items, _ := live.([]any)
		for i, item := range wanted {
			s.AddEarlier(counterpart(items, i, item), item)
		}
	case string:
		text, _ := live.(string)
		start, end := len(wanted), 0
		for _, found := range s.find(wanted) {
			start, end = min(start, found.start), max(end, found.end)
		}
		rest, starts := strings.CutPrefix(text, wanted[:start])
		if earlier, ends := strings.CutSuffix(rest, wanted[end:]); start < end && starts && ends && text != wanted {
			s.addGuess(earlier)
		}
	}
}

// counterpart finds an item in another version of its list, by its name if it has one.
func counterpart(items []any, index int, of any) any {
	nameOf := func(item any) string {
		members, _ := item.(map[string]any)
		name, _ := members["name"].(string)
		return name
	}
	for i, item := range items {
		if name := nameOf(of); name == nameOf(item) && (name != "" || i == index) {
			return item
		}
	}
	return nil
}
