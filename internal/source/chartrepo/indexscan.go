package chartrepo

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hubward/hubward/internal/limit"
)

// piece is some lines of an index that are YAML by themselves: a version, a chart or a key at the top.
type piece struct {
	start, end int64
	line       int
}

// yamlScan finds a chart's versions by indentation alone, and parses only those and what their aliases need.
type yamlScan struct {
	chart   string
	anchors *anchors

	inEntries, inChart, isSeen bool
	// nameIndent and itemIndent are those of charts' names and of the dashes of the present chart's versions.
	nameIndent, itemIndent int
	// block is the present chart or key at the top, and item the present version in it, if it has a list in block style.
	block, item *piece
	entries     []chartVersion
}

func scanYAML(content io.ReaderAt, chart string) ([]chartVersion, error) {
	lines := bufio.NewScanner(io.NewSectionReader(content, 0, math.MaxInt64))
	lines.Buffer(nil, limit.ChartIndexEntryBytes)
	var at piece
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		if advance > 0 {
			at = piece{start: at.end, end: at.end + int64(advance), line: at.line + 1}
		}
		if at.line == 1 && bytes.HasPrefix(line, []byte(byteOrderMark)) {
			at.start, line = int64(len(byteOrderMark)), line[len(byteOrderMark):]
		}
		return advance, line, err
	})
	scan := yamlScan{chart: chart, anchors: newAnchors(content), block: &piece{line: 1}}
	for lines.Scan() {
		if err := scan.take(lines.Bytes(), at); err != nil {
			return nil, err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: %w", at.line+1, errEntryTooLarge)
	case err != nil:
		return nil, err
	case !scan.isSeen:
		return nil, errNotIndex
	}
	err := scan.endPiece()
	return scan.entries, err
}

func (s *yamlScan) take(line []byte, at piece) (err error) {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	// What looks like a comment may be the last line of a quoted text, so it stays in its piece.
	if len(text) > 0 && text[0] != '#' {
		err = s.startPiece(text, indent, at)
	}
	current := s.block
	if current.end = at.end; s.item != nil {
		current, s.item.end = s.item, at.end
	}
	s.anchors.note(text, current)
	return err
}

// startPiece ends a piece and starts the next, if that is what a line does.
func (s *yamlScan) startPiece(text []byte, indent int, at piece) (err error) {
	isItem := bytes.HasPrefix(text, []byte("- ")) || string(text) == "-"
	if s.inEntries && s.nameIndent == 0 {
		s.nameIndent = indent
	}
	switch {
	case indent == 0:
		err = s.endPiece()
		s.block, s.item = new(at), nil
		s.inEntries, s.inChart = isKey(text, "entries"), false
		s.isSeen = s.isSeen || s.inEntries
		if _, rest, _ := bytes.Cut(text, []byte(":")); s.inEntries && bytes.HasPrefix(bytes.TrimSpace(rest), []byte("{")) {
			return fmt.Errorf("line %d: an index over %d MiB must be JSON, or have its entries in block style", at.line, wholeIndexBytes>>20)
		}
	case s.inEntries && indent == s.nameIndent && !isItem:
		err = s.endPiece()
		s.block, s.item, s.inChart = new(at), nil, isKey(text, s.chart)
	case s.inEntries && isItem && s.item == nil:
		s.item, s.itemIndent = new(at), indent
	case s.inEntries && isItem && indent == s.itemIndent:
		err = s.endPiece()
		s.item = new(at)
	}
	return err
}

// endPiece reads what has just ended, if it is of the wanted chart: a version, or else an alias or a list in flow style.
func (s *yamlScan) endPiece() error {
	if !s.inChart {
		return nil
	}
	ended := s.item
	if ended == nil {
		ended = s.block
	}
	list, err := s.anchors.parse(ended)
	if err != nil {
		return err
	}
	if s.item == nil && len(list.Content) == 2 {
		list = list.Content[1]
	}
	if err := s.anchors.link(list, ended, false); err != nil {
		return err
	}
	var parsed []chartVersion
	if err := list.Decode(&parsed); err != nil {
		return ended.explain(err)
	}
	for _, entry := range parsed {
		// Only the first is used, and an alias could give every version a long list.
		if len(entry.URLs) > 1 {
			entry.URLs = []string{entry.URLs[0]}
		}
		s.entries = append(s.entries, entry)
	}
	return nil
}

func isKey(text []byte, key string) bool {
	written, _, found := bytes.Cut(text, []byte(":"))
	return found && string(bytes.Trim(written, `"' `)) == key
}
