package sops

import (
	"fmt"
	"strings"
)

// readDotenv gathers the lines of the metadata under one key, as the other formats have them.
func readDotenv(text []byte) ([]node, error) {
	content := string(text)
	// Otherwise the carriage returns were there before the file was encrypted, and are part of its values.
	if strings.Count(content, "\r\n") == strings.Count(content, "\n") {
		content = strings.ReplaceAll(content, "\r\n", "\n")
	}
	document, block := node{shape: shapeMap, line: 1}, node{shape: shapeMap, key: metadataKey}
	for i, line := range strings.Split(content, "\n") {
		key, value, isPair := strings.Cut(line, "=")
		entry := node{key: key, value: strings.ReplaceAll(value, `\n`, "\n"), line: i + 1}
		switch setting, isSetting := strings.CutPrefix(key, metadataKey+"_"); {
		case line == "":
		case line[0] == '#':
			document.children = append(document.children, node{shape: shapeComment, value: line[1:]})
		case !isPair:
			return nil, errorf(i+1, "this line of an encrypted dotenv file is not KEY=VALUE")
		case isSetting:
			entry.key = setting
			block.children = append(block.children, entry)
		default:
			document.children = append(document.children, entry)
		}
	}
	document.children = append(document.children, block)
	return []node{document}, nil
}

func writeDotenv(documents []node) (text []byte, err error) {
	for _, entry := range documents[0].children {
		if entry.isComment() {
			text = fmt.Appendf(text, "#%s\n", entry.value)
		} else {
			text = fmt.Appendf(text, "%s=%s\n", entry.key, strings.ReplaceAll(fmt.Sprint(entry.value), "\n", `\n`))
		}
	}
	return text, nil
}
