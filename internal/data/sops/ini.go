package sops

import (
	"bytes"
	"fmt"
	"strings"

	"gopkg.in/ini.v1"
)

var iniOptions = ini.LoadOptions{AllowNonUniqueSections: true}

// readINI gives a map of sections. A comment follows its key, or comes first if it is the section's.
func readINI(text []byte) ([]node, error) {
	file, err := ini.LoadSources(iniOptions, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, errorf(0, "this encrypted file is not valid INI")
	}
	document := node{shape: shapeMap, line: 1}
	for _, section := range file.Sections() {
		entries := appendINIComment(nil, section.Comment)
		for _, key := range section.Keys() {
			entries = appendINIComment(append(entries, node{key: key.Name(), value: key.Value()}), key.Comment)
		}
		document.children = append(document.children, node{shape: shapeMap, key: section.Name(), children: entries})
	}
	return []node{document}, nil
}

func appendINIComment(entries []node, comment string) []node {
	if comment == "" {
		return entries
	}
	return append(entries, node{shape: shapeComment, value: strings.TrimLeft(comment, comment[:1]+" ")})
}

func writeINI(documents []node) ([]byte, error) {
	file := ini.Empty(iniOptions)
	file.DeleteSection(ini.DefaultSection)
	for _, from := range documents[0].children {
		section, err := file.NewSection(from.key)
		if err != nil {
			return nil, err
		}
		comment := &section.Comment
		for _, entry := range from.children {
			if entry.isComment() {
				*comment = entry.text()
				continue
			}
			key, err := section.NewKey(entry.key, fmt.Sprint(entry.value))
			if err != nil {
				return nil, err
			}
			comment = &key.Comment
		}
	}
	var text bytes.Buffer
	_, err := file.WriteTo(&text)
	return text.Bytes(), err
}
