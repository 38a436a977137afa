package document

import (
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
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
