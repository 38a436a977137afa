package gitrepo

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

var errSHA256 = errors.New("it is in git's SHA-256 object format, and only SHA-1 repos are supported")

// opening keeps the start of a server's list of refs, whose first has the capabilities after a NUL.
type opening []byte

func (o *opening) Write(chunk []byte) (int, error) {
	*o = append(*o, chunk[:min(len(chunk), pktline.MaxPayloadSize-len(*o))]...)
	return len(chunk), nil
}

func (o *opening) announcesSHA256() bool {
	_, rest, _ := bytes.Cut(*o, []byte{0})
	capabilities, _, _ := bytes.Cut(rest, []byte("\n"))
	return slices.Contains(strings.Fields(string(capabilities)), "object-format=sha256")
}

// isSHA256 leaves a config that cannot be read to show in the refs.
func (d gitDirs) isSHA256() bool {
	content, _ := os.ReadFile(filepath.Join(d.common, "config"))
	var settings config.Config
	return config.NewDecoder(bytes.NewReader(content)).Decode(&settings) == nil &&
		settings.Section("extensions").Option("objectformat") == "sha256"
}

// CheckFormat refuses a checkout whose index would be misread. A directory that is no checkout passes.
func (c Checkout) CheckFormat() error {
	if dirs, err := findGitDirs(c.dir); err == nil && dirs.isSHA256() {
		return errSHA256
	}
	return nil
}

// printable makes text of an error that quotes a server's bytes.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}
