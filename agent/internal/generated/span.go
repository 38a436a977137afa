package generated

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	// contextLength is how much of the text on each side of a value a mark has.
	contextLength = 120
	// shortGap is the most fixed text within one value, such as the colons of a time.
	shortGap = 1
)

var (
	tokens = regexp.MustCompile(`(?s)[A-Za-z0-9]+|.`)
	// blanks are what stands for values in a mark.
	blanks = regexp.MustCompile(`\x00+`)
)

type extent struct{ start, end int }

func (e extent) meets(other extent) bool { return e.start < other.end && other.start < e.end }

// span is where the probe shows a part of an answer.
type span struct {
	object int
	path   string
	extent
	part part
	role role
	mark Mark
	// name is the object's, with an asterisk for what is random in it.
	name string
}

func (s span) overlaps(other span) bool {
	return s.object == other.object && s.path == other.path && s.meets(other.extent)
}

// mayBeChance reports whether the span's text could be another value's.
func (s span) mayBeChance() bool { return s.part == derived || s.end-s.start < distinctLength }

// occurrences finds an answer in a text. PEM is found however it is indented.
func occurrences(text, answer string) (found []extent) {
	if strings.HasPrefix(answer, pemStart) {
		for _, block := range pemBlocks(text) {
			if plainPEM(text[block.start:block.end]) == answer {
				found = append(found, block)
			}
		}
		return found
	}
	for from := 0; ; from = found[len(found)-1].end {
		index := strings.Index(text[from:], answer)
		if index < 0 {
			return found
		}
		found = append(found, extent{from + index, from + index + len(answer)})
	}
}

// differences returns the words of a text that another has otherwise, each cut down to the answer if it shows that.
func differences(text, other, answer string) (spans []span) {
	if !utf8.ValidString(text) || !utf8.ValidString(other) {
		return []span{{extent: extent{0, len(text)}}}
	}
	ours, theirs := tokens.FindAllString(text, -1), tokens.FindAllString(other, -1)
	if len(ours) != len(theirs) {
		start := sharedPrefix(text, other)
		at := extent{start, len(text) - sharedSuffix(text[start:], other[start:])}
		return []span{narrow(text, at.widened(text), start, answer)}
	}
	offset := 0
	for i, token := range ours {
		at := extent{offset, offset + len(token)}
		if offset = at.end; token == theirs[i] {
			continue
		}
		next := narrow(text, at, at.start+sharedPrefix(token, theirs[i]), answer)
		if last := len(spans) - 1; last >= 0 && next.part == derived && spans[last].part == derived && at.start-spans[last].end <= shortGap {
			spans[last].end = at.end
		} else {
			spans = append(spans, next)
		}
	}
	return spans
}

// narrow looks for an answer, in any case, around the first byte that changes with it.
func narrow(text string, at extent, first int, answer string) span {
	for start := min(first, at.end-len(answer)); answer != "" && start >= max(at.start, first-len(answer)); start-- {
		if strings.EqualFold(text[start:start+len(answer)], answer) {
			return span{extent: extent{start, start + len(answer)}, part: whole}
		}
	}
	return span{extent: at}
}

func (e extent) widened(text string) extent {
	for isWordAt(text, e.start-1) {
		e.start--
	}
	for isWordAt(text, e.end) {
		e.end++
	}
	return e
}

func isWordAt(text string, i int) bool {
	return i >= 0 && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
}

// markAt returns the text around an extent. Both ends of a field count as ends of a line.
func markAt(text string, at extent) Mark {
	mark := Mark{Lead: text[max(at.start-contextLength, 0):at.start], Trail: text[at.end:min(at.end+contextLength, len(text))]}
	if at.start < contextLength {
		mark.Lead = "\n\n" + mark.Lead
	}
	if len(text)-at.end < contextLength {
		mark.Trail += "\n\n"
	}
	return mark
}

// Of two marks, those whose lines begin alike are nearest, and then those whose lines end alike.
const (
	sameLineStart = 1 << 21
	sameLineEnd   = 1 << 20
)

// nearness says how alike two marks of one place are. What comes before a value mostly names it, and so counts more.
func (m Mark) nearness(other Mark) int {
	lead, trail := sharedSuffix(m.Lead, other.Lead), sharedPrefix(m.Trail, other.Trail)
	nearness := lead<<10 + trail<<2
	if lead == len(m.Lead) || strings.Contains(m.Lead[len(m.Lead)-lead:], "\n") {
		nearness += sameLineStart
	}
	if trail == len(m.Trail) || strings.Contains(m.Trail[:trail], "\n") {
		nearness += sameLineEnd
	}
	return nearness
}

// agree takes a blank for any byte within a line.
func agree(a, b byte) bool { return a == b || a == 0 && b != '\n' }

func sharedPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && agree(a[length], b[length]) {
		length++
	}
	return length
}

func sharedSuffix(a, b string) (length int) {
	for length < min(len(a), len(b)) && agree(a[len(a)-1-length], b[len(b)-1-length]) {
		length++
	}
	return length
}
