package signers

import (
	"bytes"
	"strconv"
	"strings"
	"time"
)

// Commit is a commit object, split into its signature and what that covers.
type Commit struct {
	// Parents and Time, the committer's date, are taken from the part that is signed.
	Parents []string
	Time    time.Time

	payload, signature []byte
}

// ReadCommit works on the object's own bytes: one that is decoded and encoded again may not be what was signed.
func ReadCommit(object []byte) *Commit {
	commit := new(Commit)
	var header string
	for rest := object; len(rest) > 0; {
		if rest[0] == '\n' {
			commit.payload = append(commit.payload, rest...)
			break
		}
		line := rest
		if end := bytes.IndexByte(rest, '\n'); end >= 0 {
			line = rest[:end+1]
		}
		rest = rest[len(line):]
		name, value, _ := bytes.Cut(line, []byte(" "))
		if len(name) > 0 {
			header = string(name)
		}
		switch {
		case header == "gpgsig":
			commit.signature = append(commit.signature, value...)
		case strings.HasPrefix(header, "gpgsig"): // The signature for another object format.
		default:
			commit.payload = append(commit.payload, line...)
			commit.note(string(name), strings.TrimSpace(string(value)))
		}
	}
	return commit
}

func (c *Commit) note(header, value string) {
	switch {
	case header == "parent":
		c.Parents = append(c.Parents, value)
	case header == "committer" && c.Time.IsZero():
		date, _, _ := strings.Cut(strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:]), " ")
		if seconds, err := strconv.ParseInt(date, 10, 64); err == nil {
			c.Time = time.Unix(seconds, 0)
		}
	}
}
