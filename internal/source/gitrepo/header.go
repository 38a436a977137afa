package gitrepo

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hubward/hubward/internal/limit"
)

// Header is what a commit says of itself. Its texts are clipped, and safe to print.
type Header struct {
	Author, Subject string
	Parents         []string
}

// ReadHeader reads a commit that is at hand.
func ReadHeader(repo Repo, commit string) (Header, error) {
	content, err := repo.CommitObject(commit)
	if err != nil {
		return Header{}, err
	}
	encoded, decoded := new(plumbing.MemoryObject), new(object.Commit)
	encoded.SetType(plumbing.CommitObject)
	_, _ = encoded.Write(content) // Writing to memory cannot fail.
	if err := decoded.Decode(encoded); err != nil {
		return Header{}, err
	}
	// As for git, the subject is the first paragraph.
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(decoded.Message)) {
		if line = strings.TrimSpace(line); line == "" {
			break
		}
		lines = append(lines, line)
	}
	header := Header{
		Author:  limit.OneLine(decoded.Author.Name, limit.HistoryTextBytes),
		Subject: limit.OneLine(strings.Join(lines, " "), limit.HistoryTextBytes),
	}
	for _, parent := range decoded.ParentHashes {
		header.Parents = append(header.Parents, parent.String())
	}
	return header, nil
}
