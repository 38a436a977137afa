package sops

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/hubward/hubward/internal/limit"
)

// jsonReader keeps the order of keys, and their lines.
type jsonReader struct {
	*json.Decoder
	text         []byte
	offset, line int
}

// readJSON is given valid JSON.
func readJSON(text []byte) ([]node, error) {
	reader := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	reader.UseNumber()
	document, err := reader.node(0)
	return []node{document}, err
}

func (r *jsonReader) token() json.Token {
	token, _ := r.Token()
	end := int(r.InputOffset())
	r.offset, r.line = end, r.line+bytes.Count(r.text[r.offset:end], []byte("\n"))
	return token
}

func (r *jsonReader) node(depth int) (node, error) {
	token := r.token()
	made := node{line: r.line}
	switch token {
	case json.Delim('{'):
		made.shape = shapeMap
	case json.Delim('['):
		made.shape = shapeList
	default:
		made.value = jsonScalar(token)
		return made, nil
	}
	if depth >= limit.DocumentDepth {
		return made, tooDeep(r.line)
	}
	for r.More() {
		var key string
		if made.shape == shapeMap {
			key, _ = r.token().(string)
		}
		child, err := r.node(depth + 1)
		if err != nil {
			return made, err
		}
		child.key = key
		made.children = append(made.children, child)
	}
	r.token()
	return made, nil
}

func jsonScalar(token json.Token) any {
	number, isNumber := token.(json.Number)
	if !isNumber {
		return token
	} else if whole, err := strconv.Atoi(number.String()); err == nil && number != "-0" {
		return whole
	}
	fraction, _ := number.Float64() // One that is out of range fails the MAC.
	return fraction
}

func writeJSON(documents []node) ([]byte, error) {
	compact, err := appendJSON(nil, documents[0])
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = json.Indent(&text, append(compact, '\n'), "", "\t")
	return text.Bytes(), err
}

func appendJSON(text []byte, from node) ([]byte, error) {
	if from.shape == shapeScalar {
		encoded, err := json.Marshal(from.value)
		return append(text, encoded...), err
	}
	brackets := "[]"
	if from.shape == shapeMap {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	for _, child := range from.children {
		if child.isComment() {
			continue
		}
		if from.shape == shapeMap {
			key, _ := json.Marshal(child.key) // Any string can be encoded.
			text = append(append(text, key...), ':')
		}
		var err error
		if text, err = appendJSON(text, child); err != nil {
			return nil, err
		}
		text = append(text, ',')
	}
	return append(bytes.TrimSuffix(text, []byte(",")), brackets[1]), nil
}

func writeBinary(documents []node) ([]byte, error) {
	return []byte(documents[0].children[0].text()), nil
}
