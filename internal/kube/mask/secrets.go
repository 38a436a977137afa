package mask

import (
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
)

const (
	// shortest keeps values such as "1" or "yes" from being masked all over a message.
	shortest = 4
	// shortestGuess keeps a word such as "admin" under a key such as "secrets.user" from being masked everywhere.
	shortestGuess = 6
	// longestWord is the length from which a run of small letters is no longer likely to be a name as well.
	longestWord = 12
)

// Secrets is a set of values to keep out of text. The zero value is empty and ready for use. Once filled, it may
// be shared between goroutines.
type Secrets struct {
	spellings map[string]struct{}
}

// Text masks some secrets in a text, as Secrets.Text does.
func Text(text string, secrets ...string) string {
	var known Secrets
	known.Add(secrets...)
	return known.Text(text)
}

// Add adds values in each spelling in which libraries and servers echo them: plain, quoted, escaped for a URL,
// and into or out of base64.
func (s *Secrets) Add(values ...string) {
	for _, value := range values {
		s.addSpellings(value, base64.StdEncoding.EncodeToString([]byte(value)))
		if len(value) >= shortest {
			s.add(base64.RawStdEncoding.EncodeToString([]byte(value)))
		}
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			s.addSpellings(string(decoded))
		}
	}
}

// AddLines adds a text that may be quoted in part: the whole, each line, and the value of each KEY=value.
func (s *Secrets) AddLines(text string) {
	s.Add(text)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		_, value, _ := strings.Cut(line, "=")
		s.add(line, value)
	}
}

// AddDocument adds what is secret in an object's content, a chart's values, a cluster's keys or any other decoded
// document: the data of Secrets, the literals of their generators, and what its key or its form gives away.
func (s *Secrets) AddDocument(document any) { collect(document, plain, s.AddLines) }

// Find returns what AddDocument takes for secret, however short, with numbers as text.
func Find(document any) (secrets []string) {
	collect(document, plain, func(secret string) { secrets = append(secrets, secret) })
	return secrets
}

// AddObject adds those of a document's secrets that are worth looking for in the rest of it, and in its neighbours.
// A Secret also holds names of users and databases, and a password may be "postgres".
func (s *Secrets) AddObject(content map[string]any) {
	w := walker{byKeyAlone: true, hide: func(_, secret string) string {
		s.addGuess(secret)
		return ""
	}}
	w.walk(content, "", plain)
}

// AddAll adds those of another set.
func (s *Secrets) AddAll(other *Secrets) {
	for spelling := range other.spellings {
		s.add(spelling)
	}
}

func (s *Secrets) addGuess(secret string) {
	isWord := len(secret) < longestWord && strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") == ""
	if len(secret) >= shortestGuess && !isWord {
		s.Add(secret)
	}
}

func (s *Secrets) addSpellings(values ...string) {
	for _, value := range values {
		quoted := strconv.Quote(value)
		s.add(value, strings.TrimSpace(value), quoted[1:len(quoted)-1], url.QueryEscape(value))
	}
}

func (s *Secrets) add(spellings ...string) {
	if s.spellings == nil {
		s.spellings = map[string]struct{}{}
	}
	for _, spelling := range spellings {
		if len(spelling) >= shortest {
			s.spellings[spelling] = struct{}{}
		}
	}
}

// Text masks the secrets wherever they occur in a message, and what its form gives away, such as a URL's password.
func (s *Secrets) Text(text string) string {
	return replace(text, append(s.find(text), findInText(text, false)...), func(span) string { return Placeholder })
}

func (s *Secrets) find(text string) (found []span) {
	for spelling := range s.spellings {
		for end := 0; ; {
			skipped := strings.Index(text[end:], spelling)
			if skipped < 0 {
				break
			}
			end += skipped + len(spelling)
			found = append(found, span{start: end - len(spelling), end: end})
		}
	}
	return found
}

// Error masks an error's message as Text does. The cause can still be inspected with errors.Is and errors.As.
func (s *Secrets) Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{message: s.Text(err.Error()), cause: err}
}

type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }
