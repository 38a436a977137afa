package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// namedEncrypted is how many files or values a message names.
const namedEncrypted = 8

func someOf(names []string) string {
	text := strings.Join(names[:min(len(names), namedEncrypted)], ", ")
	if len(names) > namedEncrypted {
		text += fmt.Sprintf(" and %d more", len(names)-namedEncrypted)
	}
	return text
}

func sealedNames(result *render.Result) (names []string) {
	for _, file := range result.Sealed {
		names = append(names, file.Name)
	}
	return names
}

// placeholderWarning gives one warning for all the files that were not decrypted, or none.
func placeholderWarning(files []string) []v1alpha1.Problem {
	if files = distinctNames(files); len(files) == 0 {
		return nil
	}
	return []v1alpha1.Problem{{Severity: v1alpha1.SeverityWarning, File: files[0], Message: fmt.Sprintf(
		"there is no key in SOPS_AGE_KEY or SOPS_AGE_KEY_FILE, so placeholders stand for the values of %s: %s",
		cli.Count(len(files), "encrypted file"), someOf(files))}}
}

// addPlaceholders has a diff mask them, so that none is taken for the value.
func addPlaceholders(secrets *mask.Secrets, result *render.Result) {
	for _, file := range result.Sealed {
		for _, value := range file.Values {
			if !value.Names && value.IsText {
				secrets.Add(value.Text)
			}
		}
	}
}

// encryptedNote names the encrypted values that differ between two renders. Not every one shows in the objects.
func encryptedNote(older, newer *render.Result) string {
	marks := map[string][2]string{}
	for side, result := range []*render.Result{older, newer} {
		for _, file := range result.Sealed {
			for _, value := range file.Values {
				name := value.Path() + " in " + file.Name
				both := marks[name]
				both[side] += value.Mark
				marks[name] = both
			}
		}
	}
	maps.DeleteFunc(marks, func(_ string, both [2]string) bool { return both[0] == both[1] })
	if len(marks) == 0 {
		return ""
	}
	return "Encrypted values that changed: " + someOf(slices.Sorted(maps.Keys(marks))) + "."
}
