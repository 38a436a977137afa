// Package pattern matches the paths of files and directories, and the names of branches, with one syntax:
// * is one segment or part of one, ** any number of segments, {a,b} either, and <name> captures.
package pattern

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/limit"
)

// The limits on a pattern, and on the search for its matches.
var (
	ErrTooLong      = fmt.Errorf("it is over the limit of %d bytes for a pattern", limit.PatternBytes)
	ErrTooManySteps = fmt.Errorf("the search is over the limit of %d files and directories", limit.PatternSteps)
)

// Captures are the texts that a match gave to each <name>.
type Captures map[string]string

// Pattern is a parsed pattern. It is safe for concurrent use.
type Pattern struct {
	// Names are those of the captures, sorted.
	Names []string

	text         string
	alternatives []alternative
}

// alternative is one of the patterns that braces stand for.
type alternative struct {
	segments []segment
	// repeats says that a capture is used twice.
	repeats bool
}

// Parse checks a pattern. A leading / or ./ and a trailing / mean nothing.
func Parse(text string) (*Pattern, error) {
	pattern := &Pattern{text: text}
	if err := pattern.parse(); err != nil {
		return nil, fmt.Errorf("invalid pattern %q: %w", limit.Clip(text, limit.PatternBytes), err)
	}
	return pattern, nil
}

func (p *Pattern) parse() error {
	if p.text == "" {
		return errors.New("it is empty")
	} else if len(p.text) > limit.PatternBytes {
		return ErrTooLong
	}
	expanded, err := expandBraces(p.text, nil)
	if err != nil {
		return err
	}
	for i, text := range expanded {
		segments, err := parseSegments(text)
		if err != nil {
			return err
		}
		names, repeated := captureNames(segments)
		if i > 0 && !slices.Equal(names, p.Names) {
			return errors.New("every choice in braces must have the same captures")
		} else if repeated && countAnyDepth(segments) > 2 {
			// Matching it could take exponential time.
			return errors.New("it repeats a capture, and so may have ** at most twice")
		}
		p.Names, p.alternatives = names, append(p.alternatives, alternative{segments, repeated})
	}
	return nil
}

func captureNames(segments []segment) (names []string, repeated bool) {
	for _, segment := range segments {
		names = append(names, segment.names...)
	}
	slices.Sort(names)
	written := len(names)
	names = slices.Compact(names)
	return names, len(names) < written
}

func countAnyDepth(segments []segment) (count int) {
	for _, segment := range segments {
		if segment.isAnyDepth() {
			count++
		}
	}
	return count
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.text }

// Siblings returns a pattern for everything in the directories in which this one ends.
func (p *Pattern) Siblings() *Pattern {
	wider := &Pattern{text: p.text, alternatives: slices.Clone(p.alternatives)}
	for i, one := range wider.alternatives {
		if last := len(one.segments) - 1; last >= 0 && !one.segments[last].isAnyDepth() {
			wider.alternatives[i].segments = slices.Concat(one.segments[:last], []segment{anyName})
		}
	}
	return wider
}

var anyName = segment{text: "*", expression: regexp.MustCompile("(?s)^.*$")}

// expandBraces appends each pattern that text stands for.
func expandBraces(text string, expanded []string) ([]string, error) {
	depth := 0
	var cuts []int
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth == 0:
			return nil, errors.New("a } has no {")
		case c == '}' && depth > 1:
			depth--
		case c == '}':
			cuts = append(cuts, i)
			for j := range len(cuts) - 1 {
				var err error
				if expanded, err = expandBraces(text[:cuts[0]]+text[cuts[j]+1:cuts[j+1]]+text[i+1:], expanded); err != nil {
					return nil, err
				}
			}
			return expanded, nil
		}
	}
	if depth > 0 {
		return nil, errors.New("a { has no }")
	}
	if len(expanded) == limit.PatternAlternatives {
		return nil, fmt.Errorf("its braces are over the limit of %d choices", limit.PatternAlternatives)
	}
	return append(expanded, text), nil
}

// segment is a literal name, an expression, or **.
type segment struct {
	text       string
	expression *regexp.Regexp
	names      []string
}

func (s segment) isAnyDepth() bool { return s.text == "**" }

func parseSegments(text string) ([]segment, error) {
	var segments []segment
	for part := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, "/"), "/"), "/") {
		switch {
		case part == "":
			return nil, errors.New("it has an empty segment")
		case part == "..":
			return nil, errors.New(".. is not allowed; patterns start at the root of the repo")
		case part == ".", part == "**" && len(segments) > 0 && segments[len(segments)-1].isAnyDepth():
		case part == "**" || !strings.ContainsAny(part, `*?[<>\`):
			segments = append(segments, segment{text: part})
		default:
			parsed, err := parseExpression(part)
			if err != nil {
				return nil, err
			}
			segments = append(segments, parsed)
		}
	}
	return segments, nil
}

var token = regexp.MustCompile(`(?s)\\.|<[A-Za-z_][\w-]*>|\[[!^]?[^\]]+\]|\*+|.`)

func parseExpression(text string) (segment, error) {
	parsed := segment{text: text}
	var expression strings.Builder
	for _, piece := range token.FindAllString(text, -1) {
		switch {
		case piece == "[":
			return parsed, errors.New("a [ has no ]")
		case piece == "<", piece == ">":
			return parsed, errors.New("a capture is written <name>, with letters, digits, _ and -")
		case piece == `\`:
			return parsed, errors.New(`a segment ends in \`)
		case piece[0] == '*':
			expression.WriteString(".*")
		case piece == "?":
			expression.WriteString(".")
		case piece[0] == '<':
			parsed.names = append(parsed.names, piece[1:len(piece)-1])
			expression.WriteString("(.+)")
		case strings.HasPrefix(piece, "[!"):
			expression.WriteString("[^" + piece[2:])
		case piece[0] == '[':
			expression.WriteString(piece)
		default:
			expression.WriteString(regexp.QuoteMeta(strings.TrimPrefix(piece, `\`)))
		}
	}
	var err error
	parsed.expression, err = regexp.Compile("(?s)^" + expression.String() + "$")
	// A class that ends elsewhere than it seems to, as [\] does, can swallow a capture.
	if err != nil || parsed.expression.NumSubexp() != len(parsed.names) {
		return parsed, fmt.Errorf("%q has a bad character class", text)
	}
	return parsed, nil
}

// match returns the captures so far with this segment's added. A name that is used twice must capture the same text.
func (s segment) match(name string, captured Captures) (Captures, bool) {
	switch {
	case s.expression == nil:
		return captured, name == s.text
	case s.names == nil:
		return captured, s.text == "*" || s.expression.MatchString(name)
	}
	groups := s.expression.FindStringSubmatch(name)
	if groups == nil {
		return nil, false
	}
	all := make(Captures, len(captured)+len(s.names))
	maps.Copy(all, captured)
	for i, capture := range s.names {
		if earlier, repeated := all[capture]; repeated && earlier != groups[i+1] {
			return nil, false
		}
		all[capture] = groups[i+1]
	}
	return all, true
}
