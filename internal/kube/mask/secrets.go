package mask

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// shortest keeps values such as "1" or "yes" from being masked all over a message.
const shortest = 4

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

// AddDocument adds what is secret in an object's content, a chart's values or any other decoded document: the data
// of Secrets, the literals of their generators, and text under a key such as "password".
func (s *Secrets) AddDocument(document any) { s.addDocument(document, false) }

func (s *Secrets) addDocument(value any, secret bool) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			s.addDocument(item, secret)
		}
	case map[string]any:
		for key, member := range value {
			_, isText := member.(string)
			s.addDocument(member, secret || holdsData(value, key) || isText && isNamed(credentialKey, value, key))
		}
	default:
		if secret {
			s.AddLines(fmt.Sprint(value))
		}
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

// Text masks the secrets wherever they occur in a text, and the password of any URL.
func (s *Secrets) Text(text string) string {
	// All are found before any is replaced, since masking one of two that overlap would leave the rest of the other.
	hidden := make([]bool, len(text))
	for spelling := range s.spellings {
		for end := 0; ; {
			skipped := strings.Index(text[end:], spelling)
			if skipped < 0 {
				break
			}
			end += skipped + len(spelling)
			for i := end - len(spelling); i < end; i++ {
				hidden[i] = true
			}
		}
	}
	var masked strings.Builder
	for i := range hidden {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(Placeholder)
		}
	}
	return urlPassword.ReplaceAllString(masked.String(), "${1}"+Placeholder+"@")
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
