package document

import (
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
)

// Misnamed returns a file that has the name of an absent one, but another spelling of its extension, or "".
func Misnamed(tree filetree.Tree, absent string) string {
	spellings := []string{".yaml", ".yml", ".YAML", ".YML", ".Yaml", ".Yml"}
	if IsJSON(absent) {
		spellings = []string{".json", ".JSON", ".Json"}
	}
	stem := strings.TrimSuffix(absent, path.Ext(absent))
	at := slices.IndexFunc(spellings, func(extension string) bool {
		entry, err := tree.Stat(stem + extension)
		return err == nil && !entry.Dir
	})
	if at < 0 || !IsDocument(absent) {
		return ""
	}
	return stem + spellings[at]
}

// MeantNames returns the names of documents for which a file's name may be a slip in the extension or its dot.
// It returns none for a name that sets a file aside, such as a.yaml.bak or a.yaml~.
func MeantNames(name string) []string {
	name = strings.TrimRight(name, ". ")
	if strings.HasSuffix(name, "~") || strings.HasSuffix(name, "_") {
		return nil
	}
	written := path.Ext(name)
	// Notepad adds .txt to any name.
	if stem := strings.TrimSuffix(name, written); strings.EqualFold(written, ".txt") && IsDocument(stem) {
		return []string{stem}
	}
	for _, right := range []string{"yaml", "yml", "json"} {
		stem, near := strings.TrimSuffix(name, written), written != "" && values.WithinOneEdit(written[1:], right)
		if written == "" {
			stem, near = strings.CutSuffix(name, right)
			stem = strings.TrimRight(stem, ",-_ ")
		}
		if near && right == "json" {
			return []string{stem + ".json"}
		} else if near {
			return []string{stem + ".yaml", stem + ".yml"}
		}
	}
	if written == "" {
		return []string{name + ".yaml", name + ".yml"}
	}
	return nil
}
