package mask

import "regexp"

const suspectWords = `passw(or)?d?|passphrase|secret|token|credentials?|stringdata|dockerconfig(json)?|(api|access|private|signing|encryption|license)[-_]?key`

// A chart may put any value into a Secret, so its values are judged more harshly than objects are.
var (
	suspectKey  = regexp.MustCompile(`(?i)` + suspectWords + `|tls\.key`)
	suspectText = regexp.MustCompile(`(?i)PRIVATE KEY-----|kind"?:\s*"?Secret|(` + suspectWords + `)\w*["']?\s*[:=]`)
)

// IsSecretKey reports whether Value hides all that is under a key, or a dotted path of keys. That includes keys such
// as secretName, whose values are harmless to hide where they stand.
func IsSecretKey(key string) bool { return suspectKey.MatchString(key) || isCredential(key) }

// AddValue adds the text that Value hides for its key, so that copies under other keys are hidden too. It guesses
// more freely than AddDocument, and would take names out of an error.
func (s *Secrets) AddValue(key string, value any) {
	w := walker{wary: true, hide: func(_, secret string) string {
		if len(secret) >= shortestGuess {
			s.Add(secret)
		}
		return ""
	}}
	w.members(map[string]any{key: value}, "", plain)
}

// Value returns a copy of one of an app's values that is fit to show. It hides all that is under a key which looks
// secret, any text that has a secret's form in it, and the known secrets within other text.
func (s *Secrets) Value(key string, value any) any {
	w := walker{known: s, wary: true, hide: placeholder}
	return w.members(map[string]any{key: value}, "", plain)[key]
}

// Document returns a copy of a decoded document, such as a cluster's keys, that is fit to show.
func Document(document map[string]any) map[string]any {
	var copies Secrets
	copies.AddObject(document)
	w := walker{known: &copies, hide: placeholder}
	return w.members(document, "", plain)
}

func placeholder(_, _ string) string { return Placeholder }
