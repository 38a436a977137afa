package signers

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// sshEntry is one line of an allowed-signers file, as ssh-keygen(1) describes it.
type sshEntry struct {
	line       int
	principals string
	key        ssh.PublicKey
	authority  bool
	namespaces string
	// A zero time is no bound.
	validAfter, validBefore time.Time
}

// parseSSHEntry quotes nothing of a line without a key, which may be of a secret that was mounted by mistake.
func parseSSHEntry(line string) (sshEntry, error) {
	entry := sshEntry{namespaces: "*"}
	var rest string
	if quoted, isQuoted := strings.CutPrefix(line, `"`); isQuoted {
		entry.principals, rest, _ = strings.Cut(quoted, `"`)
	} else if end := strings.IndexAny(line, " \t"); end >= 0 {
		entry.principals, rest = line[:end], line[end:]
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(rest))
	if err != nil {
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			return entry, errors.New("the key needs a principal before it, such as its owner's email address")
		}
		return entry, errors.New("there is no valid public key; a line is PRINCIPALS [OPTIONS] KEY-TYPE KEY")
	}
	entry.key = key
	seen := map[string]bool{}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if name = strings.ToLower(name); seen[name] {
			return entry, fmt.Errorf("the option %s is given twice", name)
		}
		seen[name] = true
		if err := entry.setOption(name, value); err != nil {
			return entry, err
		}
	}
	if !entry.validBefore.IsZero() && !entry.validBefore.After(entry.validAfter) {
		return entry, errors.New("valid-before must be later than valid-after")
	}
	return entry, nil
}

func (e *sshEntry) setOption(name, quoted string) (err error) {
	value, opened := strings.CutPrefix(quoted, `"`)
	value, closed := strings.CutSuffix(value, `"`)
	switch name {
	case "cert-authority":
		if e.authority = true; quoted != "" {
			return errors.New("cert-authority takes no value")
		}
		return nil
	case "namespaces":
		e.namespaces = value
	case "valid-after":
		e.validAfter, err = parseSSHTime(name, value)
	case "valid-before":
		e.validBefore, err = parseSSHTime(name, value)
	default:
		return fmt.Errorf("the option %.40q is none of cert-authority, namespaces, valid-after and valid-before", name)
	}
	if !opened || !closed {
		return fmt.Errorf("the value of %s must be in double quotes", name)
	}
	return err
}

func parseSSHTime(option, text string) (time.Time, error) {
	zone, digits := time.Local, strings.ToUpper(text)
	for _, suffix := range []string{"Z", "UTC"} {
		if before, found := strings.CutSuffix(digits, suffix); found {
			zone, digits = time.UTC, before
			break
		}
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if parsed, err := time.ParseInLocation(layout, digits, zone); err == nil && parsed.Unix() > 0 {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s must be YYYYMMDD or YYYYMMDDHHMM[SS], with a Z after it for UTC", option)
}

// inPatterns reports whether a name fits one of a list of patterns, and none of those that start with "!".
func inPatterns(name, patterns string) (found bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if fits(name, pattern) {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

// fits knows only * and ?, as OpenSSH does. For path.Match, slashes, brackets and backslashes are special too.
func fits(name, pattern string) bool {
	n, p, star, starAt := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, starAt = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			n, p = n+1, p+1
		case star >= 0:
			starAt++
			n, p = starAt, star+1
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
