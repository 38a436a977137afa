package mask

import (
	"regexp"
	"strings"
)

var (
	// setting finds a key and its separator in YAML, JSON, TOML, INI, properties, a shell's line or a query.
	setting = regexp.MustCompile(`([A-Za-z_][\w./-]*)((?:\\?["'])?\]?[ \t]*)(=>|:=|[:=])[ \t]*`)
	// startsMap fits a value that has keys of its own.
	startsMap   = regexp.MustCompile(`^(?:\[?\s*\{|\s*(?:#.*\s*)*(?:- +)?["']?[\w./-]+["']?:\s)`)
	blockHeader = regexp.MustCompile(`^(?:[|>][-+\d]*)?[ \t\r]*(?:#.*)?$`)
	secretKind  = regexp.MustCompile(`kind\\?"?:\s*\\?["']?Secret\b`)
)

// deepestNesting keeps the time linear. What is left of a text whose secrets are nested deeper is masked whole.
const deepestNesting = 32

// scanner reads the settings of a text in one pass. It parses no format, since such a text is as often a template
// or a fragment as it is well formed.
type scanner struct {
	text   string
	isFile bool
	// hasSecret says that the text has a Secret's manifest in it.
	hasSecret bool
	found     []span

	// measured is the length of all the values so far, each counted again for every map that it is in.
	measured int
	// read is how far line and inBraces are up to date, and done where the last secret ended.
	read, line, done int
	inBraces         bool
	// likelyUntil is the end of the map under a key such as "credentials".
	likelyUntil int
	// name is the value of the last setting, if that was a "name" or a "key".
	name string
}

// place is one setting.
type place struct {
	key string
	// column is the key's, and value is where its value starts.
	column, value int
	// opensLine says that the value runs to the end of the line. If not, it runs to one of stops.
	opensLine bool
	stops     string
}

func findSettings(text string, isFile bool) []span {
	s := scanner{text: text, isFile: isFile, hasSecret: strings.Contains(text, "Secret") && secretKind.MatchString(text)}
	for _, at := range setting.FindAllStringSubmatchIndex(text, -1) {
		if at[0] < s.done {
			continue
		}
		if here, isSetting := s.place(at); isSetting {
			s.judge(here)
		}
	}
	return s.found
}

// place tells a setting from prose, an image's tag and a host's port.
func (s *scanner) place(at []int) (here place, isSetting bool) {
	passed := s.text[s.read:at[0]]
	newline := strings.LastIndexByte(passed, '\n')
	if newline >= 0 {
		s.line = s.read + newline + 1
	}
	firstInLine := newline >= 0 || s.read == 0
	s.read, s.inBraces = at[1], s.inBraces || strings.Contains(passed, "{")
	lead, rest := s.text[s.line:at[0]], s.text[at[1]:]
	here = place{key: s.text[at[2]:at[3]], column: len(lead), value: at[1], stops: " \t\r\n\"'"}
	if s.isFile && firstInLine {
		opening := strings.TrimLeft(lead, " \t-#\"'")
		here.opensLine = opening == "" || opening == "export "
	}
	previous := strings.TrimRight(lead, " \t\\\"'")
	inFlow := s.inBraces && (strings.HasSuffix(previous, "{") || strings.HasSuffix(previous, ","))
	quoted := strings.HasSuffix(lead, `"`) || strings.HasSuffix(lead, "'")

	if s.text[at[6]:at[7]] != ":" {
		if strings.HasSuffix(lead, "?") || strings.HasSuffix(lead, "&") {
			here.stops += "&"
		} else if strings.HasSuffix(previous, ";") {
			here.stops = ";\r\n\""
		}
		return here, !strings.HasPrefix(rest, "=")
	}
	spaced := at[7] < at[1] || at[4] < at[5] || rest == "" || strings.ContainsAny(rest[:1], "\r\n\"'")
	switch {
	case here.opensLine:
		return here, spaced || strings.Contains(strings.ToLower(here.key), "passw")
	case inFlow:
		here.stops = ",}\r\n"
		return here, spaced
	default:
		// An HTTP header, as a command's argument.
		here.stops = "\r\n\"'"
		return here, spaced && s.isFile && quoted && at[4] == at[5]
	}
}

func (s *scanner) judge(here place) {
	key, isData := here.key, s.hasSecret && (here.key == "data" || here.key == "stringData")
	if strings.EqualFold(key, "value") && s.name != "" {
		key = s.name
	}
	if s.name = ""; strings.EqualFold(here.key, "name") || here.key == "key" {
		label := strings.TrimLeft(s.text[here.value:], `\"'`)
		s.name = label[:indexAny(label, " \t\r\n\\\"',}:=")]
	}
	inherits := here.value < s.likelyUntil && here.key != "key" && !describes(wordsOf(here.key))
	if !isData && !inherits && !isCredential(key) {
		return
	}
	start, end, nested := s.extent(here)
	if s.measured += end - start; s.measured > deepestNesting*len(s.text) {
		end, nested = len(s.text), false
	}
	value := s.text[start:end]
	if nested && !isData && startsMap.MatchString(value) {
		s.likelyUntil = max(s.likelyUntil, end)
		return
	}
	s.done = end
	if said, _, _ := strings.Cut(value, " #"); !isHarmless(strings.TrimRight(said, " ,;")) {
		s.found = append(s.found, span{start, end, key})
	}
}

// extent finds a setting's value, less its quotes. A nested one is a list or a map.
func (s *scanner) extent(here place) (start, end int, nested bool) {
	rest := s.text[here.value:]
	for _, quote := range []string{`"""`, `'''`, `\"`, `"`, `'`} {
		if strings.HasPrefix(rest, quote) {
			start = here.value + len(quote)
			return start, start + closingQuote(s.text[start:], quote), false
		}
	}
	if strings.HasPrefix(rest, "{{") {
		return here.value, here.value + closingBracket(rest), false
	}
	if strings.HasPrefix(rest, "[") || strings.HasPrefix(rest, "{") {
		// Something after the bracket makes it the start of a plain value, as in {SHA}hash.
		length := closingBracket(rest)
		if length == len(rest) || strings.ContainsAny(rest[length:length+1], " \r\n,}];") {
			return here.value, here.value + length, true
		}
		s.measured += length
	}
	if !here.opensLine {
		return here.value, here.value + indexAny(rest, here.stops), false
	}
	line := rest[:indexAny(rest, "\r\n")]
	start, end = here.value, here.value+len(line)
	below := s.text[end:][:blockLength(s.text[end:], here.column)]
	switch {
	case blockHeader.MatchString(line):
		return end + len(below) - len(strings.TrimLeft(below, " \t\r\n")), end + len(below), indexAny(line, "|>") == len(line)
	case isHarmless(line) || setting.MatchString(below):
		return start, end, false
	}
	return start, end + len(below), false // A plain value may be folded over several lines.
}

func indexAny(text, chars string) int {
	if index := strings.IndexAny(text, chars); index >= 0 {
		return index
	}
	return len(text)
}

// closingQuote, like closingBracket, gives the end of a text that was cut short.
func closingQuote(text, quote string) int {
	for i := 0; i < len(text); i++ {
		switch {
		case quote == "'" && strings.HasPrefix(text[i:], "''"):
			i++
		case strings.HasPrefix(text[i:], quote):
			return i
		case text[i] == '\\' && quote != "'":
			i++
		}
	}
	return len(text)
}

func closingBracket(text string) int {
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += 1 + closingQuote(text[i+1:], `"`)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// blockLength measures the lines that belong to a key in some column. The text starts at the end of the key's line.
func blockLength(text string, column int) (length int) {
	read := 0
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		if indent := len(line) - len(content); strings.TrimSpace(content) != "" {
			if indent < column || indent == column && !strings.HasPrefix(content, "- ") {
				break
			}
			length = read + len(strings.TrimRight(line, "\r\n"))
		}
		read += len(line)
	}
	return length
}
