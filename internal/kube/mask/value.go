package mask

// shortestGuess keeps a word such as "admin" under a key such as "secrets.user" from being masked everywhere.
const shortestGuess = 6

// AddValue adds the text that Value hides for its key, so that copies under other keys are hidden too. It guesses
// more freely than AddDocument, and would take names out of an error.
func (s *Secrets) AddValue(key string, value any) {
	rewrite(value, IsSecretKey(key), func(text string, secret bool) string {
		if secret && len(text) >= shortestGuess {
			s.Add(text)
		}
		return text
	})
}

// Value returns a copy of a user's value that is fit to show. It hides all that is under a key which looks secret,
// any text that looks secret in itself, and the known secrets within other text.
func (s *Secrets) Value(key string, value any) any {
	return rewrite(value, IsSecretKey(key), func(text string, secret bool) string {
		if secret && text != "" || secretText.MatchString(text) || urlPassword.MatchString(text) {
			return Placeholder
		}
		return s.Text(text)
	})
}

// rewrite copies a value with each string edited, and each number under a secret key masked.
func rewrite(value any, secret bool, edit func(text string, secret bool) string) any {
	switch typed := value.(type) {
	case nil, bool:
		return value
	case string:
		return edit(typed, secret)
	case []any:
		items := make([]any, len(typed))
		for i, item := range typed {
			items[i] = rewrite(item, secret, edit)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(typed))
		for key, member := range typed {
			members[key] = rewrite(member, secret || holdsData(typed, key) || isNamed(secretKey, typed, key), edit)
		}
		return members
	}
	if secret {
		return Placeholder
	}
	return value
}
