package appspec

import "bytes"

// SameContent reports whether two encoded specs have the same content ID. It does not decode them, since the hub asks
// it of every app that a commit changes.
func SameContent(a, b []byte) bool {
	x, y := contentOf(a), contentOf(b)
	return bytes.Equal(x.files, y.files) && bytes.Equal(x.sources, y.sources) && bytes.Equal(x.namespace, y.namespace) && bytes.Equal(x.metadata, y.metadata)
}

// SameSources reports whether two encoded specs have the same sources and inline values, whatever their files hold.
func SameSources(a, b []byte) bool { return bytes.Equal(contentOf(a).sources, contentOf(b).sources) }

// encodedContent has the parts of an encoded spec that make its content ID.
type encodedContent struct{ namespace, sources, metadata, files []byte }

// contentOf can go by names, as a quote in a string is escaped, and outside the app's sources users' keys have only strings as values.
func contentOf(encoded []byte) (content encodedContent) {
	_, rest, _ := bytes.Cut(encoded, []byte(`"destination":{`))
	destination, rest, _ := bytes.Cut(rest, []byte(`},`))
	_, content.namespace, _ = bytes.Cut(destination, []byte(`"namespace":`))
	if at := bytes.LastIndex(rest, []byte(`,"sources":[`)); at >= 0 {
		rest, content.files = rest[:at], rest[at:]
	}
	if at := bytes.LastIndex(rest, []byte(`,"syncPolicy":{`)); at >= 0 {
		_, sources, _ := bytes.Cut(rest[:at], []byte(":"))
		// One source is the same as a list of one.
		content.sources, rest = bytes.TrimSuffix(bytes.TrimPrefix(sources, []byte("[")), []byte("]")), rest[at:]
	}
	if _, metadata, found := bytes.Cut(rest, []byte(`,"namespaceMetadata":{`)); found {
		content.metadata = objectAt(metadata)
	}
	return content
}

// objectAt returns the rest of a JSON object that has just been opened.
func objectAt(text []byte) []byte {
	depth, quoted := 1, false
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\':
			at++
		case c == '"':
			quoted = !quoted
		case c == '{' && !quoted:
			depth++
		case c == '}' && !quoted:
			if depth--; depth == 0 {
				return text[:at+1]
			}
		}
	}
	return text
}
