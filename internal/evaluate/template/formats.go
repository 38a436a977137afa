package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// ToYAML writes a value with sorted keys, and no newline at the end.
func ToYAML(result any) (string, error) {
	value, err := toValue(result)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(withPlainNumbers(value)), encoder.Close()); err != nil {
		return "", err
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

// withPlainNumbers keeps the encoder from quoting decimals, which it takes for strings. It changes its argument.
func withPlainNumbers(value any) any {
	switch typed := value.(type) {
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(typed)}
	case []any:
		for i, item := range typed {
			typed[i] = withPlainNumbers(item)
		}
	case values.Map:
		for key, member := range typed {
			typed[key] = withPlainNumbers(member)
		}
	}
	return value
}

// parseArgument reads text by the same rules as a file, so that its numbers keep their digits.
func parseArgument(name, text string) (any, error) {
	documents, err := document.Parse(name, []byte(text))
	switch {
	case err != nil:
		return nil, errors.New(err.Error()) // The position is in the argument, and must not pass for a file's.
	case len(documents) > 1:
		return nil, errors.New("the text has several documents")
	case len(documents) == 0:
		return nil, nil
	}
	return documents[0].Value, nil
}

func fromJSON(text string) (any, error) { return parseArgument("argument.json", text) }

func fromYAML(text string) (values.Map, error) {
	return parseYAMLAs(text, values.Map{})
}

func fromYAMLArray(text string) ([]any, error) { return parseYAMLAs(text, []any{}) }

func parseYAMLAs[T any](text string, blank T) (T, error) {
	value, err := parseArgument("argument.yaml", text)
	if err != nil || value == nil {
		return blank, err
	}
	typed, fits := value.(T)
	if !fits {
		return blank, fmt.Errorf("the text is %s, not %s", values.Describe(value), values.Describe(blank))
	}
	return typed, nil
}

// slugify takes Argo CD's arguments: an optional length (50), whether to cut between words (true), and the text.
func slugify(args ...any) (string, error) {
	if len(args) == 0 || len(args) > 3 {
		return "", errors.New("it takes an optional length, an optional boolean and a string")
	}
	options := struct {
		Length int  `json:"length"`
		Words  bool `json:"words"`
	}{Length: 50, Words: true}
	given := values.Map{}
	for i, arg := range args[:len(args)-1] {
		given[[]string{"length", "words"}[i]] = fmt.Sprint(arg)
	}
	if err := document.Decode(given, &options); err != nil {
		return "", errors.New(err.Error())
	}
	slug := slugOf(values.Text(args[len(args)-1]))
	if options.Length <= 0 || len(slug) <= options.Length {
		return slug, nil
	}
	end := options.Length
	if boundary := strings.LastIndexByte(slug[:end+1], '-'); options.Words && boundary > 0 {
		end = boundary
	}
	return strings.TrimRight(slug[:end], "-"), nil
}

var slugWords = strings.NewReplacer("&", "and", "@", "at", "'", "", "’", "", `"`, "", "ß", "ss", "æ", "ae", "ø", "o", "ł", "l")

func slugOf(text string) string {
	unaccented := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(slugWords.Replace(strings.ToLower(text))))
	return strings.Join(strings.FieldsFunc(unaccented, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
}
